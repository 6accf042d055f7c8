"""Refuse a job that cannot fit, before it starts."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress

import psutil

from hypersar.util.cgroups import group_limits
from hypersar.util.errors import HypersarError

LIMIT_FILES = {"": ["memory.max"], "memory": ["memory.limit_in_bytes"]}


def host_memory() -> int:
    """The least of the machine's memory, and the limits of its container or Slurm job."""
    of_groups = (size for (size,) in group_limits(LIMIT_FILES))
    return min([psutil.virtual_memory().total, *of_groups, *_slurm_limits()])


def _slurm_limits() -> Iterator[int]:
    """Slurm may enforce these without control groups. They are in MiB, and 0 is no limit."""
    for names in (["SLURM_MEM_PER_NODE"], ["SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"]):
        with suppress(KeyError, ValueError):
            if size := math.prod(int(os.environ[name]) for name in names):
                yield size * 2**20


def refuse_unless_fits(needed: float, job: str, fix: str, available: int | None = None) -> None:
    available = host_memory() if available is None else available
    if needed > available:
        raise HypersarError(
            f"{job}, which needs about {needed / 1e9:,.1f} GB of memory; "
            f"there are {available / 1e9:,.1f} GB. {fix}"
        )
