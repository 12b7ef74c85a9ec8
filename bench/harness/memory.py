"""Peak extra resident memory, which counts what C code allocates too. Linux only."""

import ctypes
import re
from pathlib import Path

_PROCESS = Path("/proc/self")
_RESET_PEAK = "5"  # See clear_refs in proc(5).


def reset_peak() -> int | None:
    """Start a measurement. Return the bytes resident now, or None if the system cannot tell."""
    if not _PROCESS.exists():
        return None
    # Freed pages that malloc keeps would be reused without showing in the peak.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    try:
        (_PROCESS / "clear_refs").write_text(_RESET_PEAK)
    except OSError:
        return None
    return _status("VmRSS")


def peak_above(start: int | None) -> int | None:
    """Return how far the resident bytes have risen since `reset_peak` gave `start`."""
    return None if start is None else max(_status("VmHWM") - start, 0)


def _status(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", (_PROCESS / "status").read_text())
    return 1024 * int(kibibytes)
