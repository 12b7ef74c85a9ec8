"""A state in an .npz, with no pickle: its arrays are entries, and the rest is a JSON header."""

import datetime as dt
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO
lazy import json
lazy import shutil
lazy import zlib
lazy from pathlib import Path
lazy from zipfile import BadZipFile

import numpy as np

from kdecore._native.arrays import Floats, contiguous

FilePath = str | os.PathLike[str]
State = dict[str, Any]  # of builtins and NumPy arrays; see docs/saving.md
VERSION = 1  # of the files and the pickles

# What reading raises when the types and keys of the contents are not as expected.
_BAD_CONTENTS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path`, and keeps its permissions, if the block succeeds."""
    target = Path(path).resolve()  # a symbolic link stays a link
    partial = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            with suppress(FileNotFoundError):  # a new file has the usual permissions
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        if error.filename == str(partial):  # a name that the caller has never seen
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):  # it has been renamed, or could not be made
            partial.unlink()


def _as_text(label: Any) -> str:
    """For a label of a type that only a pickle can hold."""
    if isinstance(label, dt.tzinfo):
        raise ValueError(
            f"The time zone {label!r} has neither a name nor a constant offset, so a file cannot "
            'hold it. Convert the times to a zone such as "Europe/Paris", or use pickle.'
        )
    return str(label)


def write_file(path: FilePath, form: str, state: State) -> None:
    arrays: State = {key: value for key, value in state.items() if isinstance(value, np.ndarray)}
    rest = {key: value for key, value in state.items() if key not in arrays}
    header = json.dumps({"format": form, "version": VERSION, **rest}, default=_as_text)
    with atomic_write(path) as file:
        np.savez(file, header=header, **arrays)


def read_file[T](path: FilePath, what: str, readers: Mapping[str, Callable[[State], T]]) -> T:
    """What the reader of the file's format makes of its state. `what` names those formats."""
    with open(path, "rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                require(archive.zip.testzip() is None)  # NumPy may stop short of a checksum
                header = json.loads(str(archive["header"]))
                reader, version = readers[header["format"]], header["version"]
                require(version >= 1)
                if version == VERSION:
                    return reader({**header, **archive})
        except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, *_BAD_CONTENTS) as error:
            raise ValueError(
                f"{path} is not a whole {what} file: it was cut off, damaged, or written by "
                f"something else. Pass a {what} file as `save` wrote it."
            ) from error
    raise too_new(path, version)


def too_new(what: Any, version: int) -> ValueError:
    return ValueError(
        f"{what} has format version {version}, and this kdecore reads up to {VERSION}. "
        "Upgrade kdecore."
    )


def require(condition: Any) -> None:
    if not condition:
        raise ValueError("The contents do not follow the format.")


def finite(array: Any, *shape: int) -> Floats:
    """The compiled loops trust shapes and values, so stored ones are checked. -1 is any length."""
    require(array.dtype.kind == "f" and array.ndim == len(shape) and np.isfinite(array).all())
    require(all(wanted in (-1, size) for size, wanted in zip(array.shape, shape, strict=True)))
    return contiguous(array)
