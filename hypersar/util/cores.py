"""How many threads to use, and work shared among them."""

import itertools
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import psutil
from threadpoolctl import threadpool_limits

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


def in_threads(work: Callable[[T], R], parts: Iterable[T]) -> Iterator[R]:
    """As `map`, with a few parts under way at once. A lone part starts no thread."""
    parts = iter(parts)
    first = list(itertools.islice(parts, 2))
    if len(first) < 2 or (threads := usable_cores()) == 1:
        yield from map(work, itertools.chain(first, parts))
        return
    # The parts would otherwise queue for one pool of BLAS threads.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        running = deque(pool.submit(work, part) for part in first)
        for part in parts:
            running.append(pool.submit(work, part))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (job.result() for job in running)
