"""Pictures, with Matplotlib."""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError("Plots need Matplotlib: install it, or kdecore's `plot` extra.") from error
