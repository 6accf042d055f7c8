"""The limits that a container, systemd or Slurm sets through Linux's control groups."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

OWN_GROUPS, CGROUP = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def group_limits(files: dict[str, list[str]]) -> Iterator[list[int]]:
    """Yield the numbers in `files`, for this process's group and each one above it that has them.

    `files` is keyed by controller, which is blank under cgroup v2.
    """
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for controller in files.keys() & controllers.split(","):
            for folder in (own, *own.parents):
                paths = (CGROUP / controller / folder / name for name in files[controller])
                with suppress(OSError, ValueError):
                    yield [int(word) for path in paths for word in path.read_text().split()]
