"""Refuse a job that cannot fit, before it starts."""

from pathlib import Path

import psutil

from hypersar.util.errors import HypersarError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def host_memory() -> int:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    total = psutil.virtual_memory().total
    return min(total, int(limit)) if limit.isdigit() else total


def refuse_unless_fits(needed: float, job: str, fix: str, available: int | None = None) -> None:
    available = host_memory() if available is None else available
    if needed > available:
        raise HypersarError(
            f"{job}, which needs about {needed / 1e9:,.1f} GB of memory; "
            f"there are {available / 1e9:,.1f} GB. {fix}"
        )
