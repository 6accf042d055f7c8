"""What a large job asks of the allocators and of the garbage collector."""

import atexit
import ctypes
import gc
import math
import platform

import psutil
import pyarrow as pa

OBJECTS_BETWEEN_COLLECTIONS, MANY_ITEMS = 200_000, 100_000


def collect_seldom() -> None:
    """For a command's own process. A full collection goes through every id and every library."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def release_memory(items: float = math.inf, collect: bool = False) -> None:
    """Allocators would keep what has been freed. For few `items`, asking costs too much."""
    if items < MANY_ITEMS:
        return
    if collect:
        gc.collect()
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def memory_in_use() -> int:
    return psutil.Process().memory_info().rss
