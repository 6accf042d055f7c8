"""Stable names for classes, so that settings and stored data never name Python code."""

import importlib
import os
import pkgutil
from collections.abc import Iterator
from importlib.metadata import entry_points
from typing import Generic, TypeVar

from hypersar.util.errors import HypersarError

T = TypeVar("T")


class Registry(Generic[T]):
    """Modules add to it as they are imported. `packages` hold those that come with hypersar."""

    def __init__(self, kind: str, *packages: str) -> None:
        self.kind, self.packages = kind, packages
        self.known: dict[str, T] = {}

    def __setitem__(self, tag: str, value: T) -> None:
        self.known[tag] = value

    def __getitem__(self, tag: str) -> T:
        if tag not in self.known:
            self._import_until(tag)
        if tag not in self.known:
            raise HypersarError(
                f"There is no {self.kind} {tag!r}. The known ones are: "
                f"{', '.join(sorted(self.known))}. If it is from another package, import that "
                "first, or name its module in HYPERSAR_PLUGINS."
            )
        return self.known[tag]

    def _import_until(self, tag: str) -> None:
        # The tag only sets the order, so that one model does not load every other's libraries.
        for module in sorted(self._own_modules(), key=lambda name: not name.endswith(f".{tag}")):
            importlib.import_module(module)
            if tag in self.known:
                return
        import_plugins()

    def _own_modules(self) -> Iterator[str]:
        for package in map(importlib.import_module, self.packages):
            for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
                yield module.name


def import_plugins() -> None:
    """Import the modules in HYPERSAR_PLUGINS, and those that installed packages offer."""
    for point in entry_points(group="hypersar.plugins"):
        point.load()
    for module in os.environ.get("HYPERSAR_PLUGINS", "").replace(",", " ").split():
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise HypersarError(
                f"Could not import {module}, of HYPERSAR_PLUGINS: {error}"
            ) from error
