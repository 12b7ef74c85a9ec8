"""Write api.md from the docstrings."""

import inspect
import re
from pathlib import Path
from typing import Any

import kdecore
from kdecore import classify, core, migrate

PAGE = Path(__file__).with_name("api.md")


def signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(plain))


def markdown(thing: Any) -> str:
    """Turn a docstring's sections into lists and code."""
    parts = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(thing) or "")
    blocks = [parts[0]]
    for title, body in zip(parts[1::2], parts[2::2], strict=True):
        if title == "Examples":
            blocks.append(f"```pycon\n{body}\n```")
        else:
            entries = re.sub(r"(?m)^(\S.*)\n {4}", r"- `\1`: ", body).replace("\n    ", "\n  ")
            blocks.append(f"{title}:\n\n{entries}")
    return "\n\n".join(blocks)


def members(kind: type) -> list[str]:
    ours = [base for base in kind.__mro__ if base.__module__.startswith("kdecore")]
    found = {name: value for base in ours[::-1] for name, value in vars(base).items()}
    sections = []
    for name, value in found.items():
        value = getattr(value, "__func__", value)
        if name[0] != "_" and (isinstance(value, property) or inspect.isfunction(value)):
            call = "" if isinstance(value, property) else signature(value)
            sections.append(f"### `{kind.__name__}.{name}{call}`\n\n{markdown(value)}")
    return sections


def render() -> str:
    sections = ["# API reference\n\n`build_api.py` writes this page from the docstrings."]
    for module in (kdecore, classify, core, migrate):
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.ismodule(thing):
                continue
            call = "" if name.endswith("Warning") else signature(thing)
            sections.append(f"## {module.__name__}.{name}\n\n`{name}{call}`\n\n{markdown(thing)}")
            sections += members(thing) if inspect.isclass(thing) else []
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
