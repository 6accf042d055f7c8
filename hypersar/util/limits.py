"""Refuse a job that cannot fit, before it starts."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from hypersar.util.errors import HypersarError

OWN_GROUPS, CGROUP = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# A control group's file, by its controller: none under cgroup v2.
LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def host_memory() -> int:
    """The least of the machine's memory, and the limits of its container or Slurm job."""
    return min([psutil.virtual_memory().total, *_group_limits(), *_slurm_limits()])


def _group_limits() -> Iterator[int]:
    """A limit may be set on this process's own group, or on any above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        for controller in LIMIT_FILES.keys() & controllers.split(","):
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):
                    yield int((CGROUP / controller / folder / LIMIT_FILES[controller]).read_text())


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
