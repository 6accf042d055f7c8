"""Have glibc reuse a step's tensors, and not map and zero them at every step.

On a log of a million rows that saves a quarter of an epoch. No plain setting does it: glibc reads
its environment only as a process starts.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX = -1, -3, -4
NEVER_TRIM_OR_MAP = {TRIM_THRESHOLD: -1, MMAP_MAX: 0}
# The values that glibc settles on by itself in a process with large arrays.
USUAL = {TRIM_THRESHOLD: 2**26, MMAP_THRESHOLD: 2**25, MMAP_MAX: 65536}
# glibc's settings hold for the whole process and cannot be read back, so a host's are left alone.
_owns_process = False


def own_process() -> None:
    """Declare that this process is there only to train."""
    global _owns_process
    _owns_process = True


@contextmanager
def recycled_memory() -> Iterator[None]:
    _configure(NEVER_TRIM_OR_MAP)
    try:
        yield
    finally:
        _configure(USUAL)


def _configure(options: dict[int, int]) -> None:
    if _owns_process and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.malloc_trim(0)
        for option, value in options.items():
            libc.mallopt(option, value)
