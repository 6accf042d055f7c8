"""How many threads to use, and work shared among them."""

import itertools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import TypeVar

import psutil
from threadpoolctl import ThreadpoolController

from hypersar.util.cgroups import group_limits

T = TypeVar("T")
R = TypeVar("R")
# The files that hold a quota and its period, under cgroup v2 and v1.
QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def usable_cores() -> int:
    """The least of this process's affinity, its control groups' quotas and OMP_NUM_THREADS."""
    process = psutil.Process()
    limits = [len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count()]
    limits += [math.ceil(quota / period) for quota, period in group_limits(QUOTA_FILES)]
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["OMP_NUM_THREADS"]))
    return min((limit for limit in limits if limit and limit > 0), default=1)


class _OneBlasThread:
    """Holds BLAS to one thread while anyone is inside. The setting is the whole process's."""

    def __init__(self) -> None:
        self._lock, self._inside, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit.enter_context(self._pools.limit(limits=1, user_api="blas"))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.close()

    @cached_property
    def _pools(self) -> ThreadpoolController:
        return ThreadpoolController()


one_blas_thread = _OneBlasThread()


def in_threads(work: Callable[[T], R], parts: Iterable[T]) -> Iterator[R]:
    """As `map`, with a few parts under way at once. A lone part starts no thread."""
    parts = iter(parts)
    first = list(itertools.islice(parts, 2))
    if len(first) < 2 or (threads := usable_cores()) == 1:
        yield from map(work, itertools.chain(first, parts))
        return
    # The parts would otherwise queue for one pool of BLAS threads.
    with one_blas_thread, ThreadPoolExecutor(threads) as pool:
        running = deque(pool.submit(work, part) for part in first)
        for part in parts:
            running.append(pool.submit(work, part))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (job.result() for job in running)
