"""Numba's compiler, as this package uses it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _OptionalCache(FunctionCache):
    """Numba's own cache fails the call that compiled a function when the disk is full."""

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile on first use, and keep the result on disk if it can be written."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        kernel = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):
            kernel._cache = _OptionalCache(function)
        return kernel

    return decorate
