"""Zeroed arrays that each thread's kernels share, so that no call pays for a catalogue's width."""

import threading

import numpy as np

_own = threading.local()


def scratch(width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return over `width` floats, and as many bytes. A kernel must leave them all zero."""
    if len(getattr(_own, "floats", ())) <= width:
        _own.floats, _own.marks = np.zeros(width + 1, np.float32), np.zeros(width + 1, np.uint8)
    return _own.floats, _own.marks
