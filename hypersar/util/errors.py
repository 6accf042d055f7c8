"""The one exception that stands for a mistake the user can fix."""

import importlib
from types import ModuleType


class HypersarError(ValueError):
    """Bad input or settings. The message names the cause and the fix."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a package that only one feature needs, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise HypersarError(
            f"This needs the package {module}. Install hypersar with its '{extra}' extra: "
            f"pip install '.[{extra}]' in a checkout."
        ) from error
