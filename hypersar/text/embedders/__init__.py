"""Embedders. Each module named in `conf/emb/` has `build` and `restore` functions."""

import importlib
from typing import Any

from hypersar.data.log import Log
from hypersar.text.embedders.base import Embedder
from hypersar.util.settings import EmbedderSettings


def build_embedder(settings: EmbedderSettings, log: Log, seed: int) -> Embedder | None:
    if settings.loader is None:
        return None
    return importlib.import_module(f"{__name__}.{settings.loader}").build(settings, log, seed)


def restore_embedder(state: dict[str, Any]) -> Embedder:
    return importlib.import_module(f"{__name__}.{state['loader']}").restore(state)


__all__ = ["Embedder", "build_embedder", "restore_embedder"]
