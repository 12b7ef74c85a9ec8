"""What lets a public class be pickled and saved without naming anything private."""

from typing import Any, ClassVar, Self

from kdecore._api.files import VERSION, FilePath, State, too_new, write_file

STATE_KEY = "kdecore state"  # not an identifier, so no attribute has this name


def publish(namespace: dict[str, Any]) -> None:
    """Make a package, from its `globals()`, the module by which pickles name its classes."""
    for name in namespace["__all__"]:
        if isinstance(namespace[name], type):
            namespace[name].__module__ = namespace["__name__"]


def flat_attributes(default_state: Any) -> dict[str, Any]:
    """From `object.__getstate__`, which gives a pair of dicts if there are slots."""
    parts = default_state if isinstance(default_state, tuple) else [default_state]
    return {name: value for part in parts if part for name, value in part.items()}


class Pickled:
    """Pickles as a plain state, beside any other attributes, such as a subclass's."""

    __slots__ = ()
    _IN_STATE: ClassVar[tuple[str, ...]]  # the attributes for which the state stands

    def _state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        raise NotImplementedError

    @classmethod
    def _from_state(cls, state: State) -> Self:
        restored = object.__new__(cls)
        restored._restore(state)
        return restored

    def __getstate__(self) -> dict[str, Any]:
        attributes = flat_attributes(object.__getstate__(self))
        others = {name: value for name, value in attributes.items() if name not in self._IN_STATE}
        return {**others, STATE_KEY: {"version": VERSION, **self._state()}}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        others = flat_attributes(pickled)
        if (state := others.pop(STATE_KEY, None)) is None:
            raise ValueError("This pickle is from 0.1.0. Open it with kdecore.migrate.load_pickle.")
        if state["version"] > VERSION:
            raise too_new("This pickle", state["version"])
        for name, value in others.items():
            object.__setattr__(self, name, value)
        self._restore(state)


class Saved(Pickled):
    """Writes the same state to a file."""

    __slots__ = ()
    _FORMAT: ClassVar[str]

    def save(self, path: FilePath) -> None:
        """Write the estimate to a versioned .npz file with no pickle inside, for `kdecore.load`.

        The file of a `KDE` holds its data: the rows, or the sketch of them.

        Parameters
        ----------
        path
            Where to write, with no suffix added. A file there is replaced whole or not at all.

        Raises
        ------
        OSError
            If the path cannot be written.
        ValueError
            If a time zone has neither a name nor a constant offset.
        """
        write_file(path, self._FORMAT, self._state())
