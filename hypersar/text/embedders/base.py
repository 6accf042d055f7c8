"""What an embedder is, and the cache of its vectors."""

import hashlib
import logging
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hypersar.data.log import Log
from hypersar.util.files import atomic, cache_folder
from hypersar.util.registry import Registry
from hypersar.util.settings import EmbedderSettings

logger = logging.getLogger(__name__)
EMBEDDERS: "Registry[type[Embedder]]" = Registry("embedder", "hypersar.text.embedders")


class Embedder(ABC):
    """A subclass that declares a `tag` can be chosen with `emb.loader=<tag>`.

    One that `reads_sentences` gives vectors by which a query and a title can be compared.
    """

    tag: ClassVar[str]
    description: str
    reads_sentences: bool = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "tag" in vars(cls):
            EMBEDDERS[cls.tag] = cls

    @classmethod
    @abstractmethod
    def build(cls, settings: EmbedderSettings, log: Log, seed: int) -> "Embedder | None":
        """Return the embedder for these training rows, or None if it can learn nothing."""

    @classmethod
    @abstractmethod
    def restore(cls, state: dict[str, Any]) -> "Embedder":
        """Return the embedder that gave this `state`."""

    @abstractmethod
    def embed(self, texts: list[str]) -> np.ndarray:
        """Return [texts, width] float32 vectors, with zeros for a text it knows nothing of."""

    def state(self) -> dict[str, Any]:
        """Subclasses add what `restore` needs: arrays, lists of text, or what JSON holds."""
        return {"tag": self.tag}

    def __reduce__(self) -> tuple[Any, ...]:
        # Loaded weights stay behind, and are read again where they are needed.
        return type(self).restore, (self.state(),)

    def for_documents(self) -> "Embedder":
        """Return the embedder for items' text, which some models treat apart from queries."""
        return self

    def without(self, words: set[str]) -> "Embedder":
        """Return an embedder that holds no trace of these words of the log."""
        return self

    def identity(self) -> str | None:
        """Return a text that changes whenever the vectors would, or None not to cache them."""
        return None

    def cached(self, texts: list[str]) -> np.ndarray:
        """As `embed`, but each text is embedded once across runs."""
        if not len(texts):
            return np.zeros((0, 0), np.float32)
        if (identity := self.identity()) is None:
            return self.embed(texts)
        folder = cache_folder() / "vectors" / _digest(identity)
        known = _read_vectors(folder, texts)
        if missing := sorted(set(texts) - known.keys()):
            vectors = self.embed(missing)
            known.update(zip(missing, vectors, strict=True))
            _add_vectors(folder, missing, vectors)
        return np.stack([known[text] for text in texts])


def _read_vectors(folder: Path, texts: list[str]) -> dict[str, np.ndarray]:
    known: dict[str, np.ndarray] = {}
    wanted = pc.field("text").isin(pa.array(texts, pa.string()))
    for path in sorted(folder.glob("[0-9a-f]*.parquet")):
        if len(table := pq.read_table(path, filters=wanted)):
            vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
            known.update(zip(table["text"].to_pylist(), vectors, strict=True))
    return known


def _add_vectors(folder: Path, texts: list[str], vectors: np.ndarray) -> None:
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    try:
        # Each run adds a file of its own, so parallel runs cannot lose each other's vectors.
        with atomic(folder / f"{_digest(repr(texts))}.parquet") as draft:
            pq.write_table(pa.table({"text": texts, "vector": column}), draft)
    except OSError as error:
        logger.info("The vectors are not cached (%s). HYPERSAR_CACHE names a folder.", error)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
