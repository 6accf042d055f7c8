"""A kind of stored data, its version, and the chain of steps that leads there."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hypersar.util.errors import HypersarError


@dataclass(frozen=True)
class Format:
    """`steps[n]` takes data from version n + 1 to the next."""

    steps: Sequence[Callable[[Any], Any]]

    @property
    def version(self) -> int:
        return len(self.steps) + 1

    def version_of(self, facts: Any, path: Path) -> int:
        version = facts.get("format_version") if isinstance(facts, dict) else None
        if not isinstance(version, int) or version < 1:
            raise HypersarError(f"{path} was not written by hypersar: it has no format version.")
        if version > self.version:
            raise HypersarError(
                f"{path} has the newer format {version}; this hypersar reads up to format "
                f"{self.version}. Upgrade hypersar."
            )
        return version

    def read_json(self, path: Path) -> dict[str, Any]:
        """Return a file's contents as they are, if its version can be read."""
        try:
            facts = json.loads(path.read_text(encoding="utf-8"))
        except ValueError as error:
            raise HypersarError(f"{path} is truncated or damaged: {error}") from error
        self.version_of(facts, path)
        return facts

    def upgrade(self, data: Any, version: int) -> Any:
        for step in self.steps[version - 1 :]:
            data = step(data)
        return data
