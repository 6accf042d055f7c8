"""Embedders turn words into vectors. `emb.loader` gives the tag of one."""

from typing import Any

from hypersar.data.log import Log
from hypersar.text.embedders.base import EMBEDDERS, Embedder
from hypersar.util.settings import EmbedderSettings


def build_embedder(settings: EmbedderSettings, log: Log, seed: int) -> Embedder | None:
    if settings.loader is None:
        return None
    return EMBEDDERS[settings.loader].build(settings, log, seed)


def restore_embedder(state: dict[str, Any]) -> Embedder:
    return EMBEDDERS[state["tag"]].restore(state)


__all__ = ["EMBEDDERS", "Embedder", "build_embedder", "restore_embedder"]
