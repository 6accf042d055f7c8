"""Use the cores that this process may, and stop threads from spinning when others need them.

GNU OpenMP's idle threads spin for milliseconds, which is quickest on a quiet machine and ruinous on
a busy one. Its wait policy is fixed once it loads, but it spins only briefly while it has more
threads than there are cores. So while ours wait for a core, a team of sleeping threads is kept
beside them. The working threads stay as many, and so results do not depend on the load.
"""

import ctypes
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import torch

from hypersar.util.cores import usable_cores

TASKS = Path("/proc/self/task")
LOOK_EVERY_SECONDS = 0.2
# The shares of the time spent waiting for a core at which the machine is busy, and quiet again.
BUSY, QUIET = 0.15, 0.05


@contextmanager
def considerate_threads() -> Iterator[None]:
    threads, done = torch.get_num_threads(), threading.Event()
    torch.set_num_threads(min(threads, usable_cores()))
    watcher = threading.Thread(target=_watch, args=(done,), daemon=True)
    if torch.get_num_threads() > 1 and TASKS.is_dir():
        watcher.start()
    try:
        yield
    finally:
        done.set()
        if watcher.is_alive():
            watcher.join()
        torch.set_num_threads(threads)


def _watch(done: threading.Event) -> None:
    release: threading.Event | None = None
    then, waited = time.monotonic(), seconds_waited()
    while not done.wait(LOOK_EVERY_SECONDS):
        now, so_far = time.monotonic(), seconds_waited()
        share, then, waited = (so_far - waited) / (now - then), now, so_far
        if release is None and share > BUSY:
            release = threading.Event()
            threading.Thread(target=_keep_sleepers, args=(release,), daemon=True).start()
        elif release is not None and 0 <= share < QUIET:
            release.set()
            release = None
    if release is not None:
        release.set()


def seconds_waited() -> float:
    """How long this process's threads have been ready to run, and not running."""
    total = 0
    for task in TASKS.iterdir():
        with suppress(OSError):
            total += int((task / "schedstat").read_text().split()[1])
    return total / 1e9


def _keep_sleepers(release: threading.Event) -> None:
    """A thread's OpenMP team lives as long as it does. Each member runs free(NULL), and sleeps."""
    with suppress(AttributeError):
        start = ctypes.CDLL(torch._C.__file__).GOMP_parallel
        start(ctypes.CDLL(None).free, None, len(os.sched_getaffinity(0)) + 1, 0)
        release.wait()
