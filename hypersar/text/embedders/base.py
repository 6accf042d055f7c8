"""What an embedder is, and the cache of its vectors."""

import hashlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hypersar.util.files import atomic, cache_folder


class Embedder(ABC):
    description: str

    @abstractmethod
    def embed(self, texts: list[str]) -> np.ndarray:
        """Return [texts, width] float32 vectors, with zeros for a text it knows nothing of."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Return what its module's `restore` needs; `loader` names the module."""

    def has_word(self, word: str) -> bool:
        """Whether it knows this for a real word, which is then not taken for a typo."""
        return False

    def identity(self) -> str | None:
        """Return a text that changes whenever the vectors would, or None not to cache them."""
        return None

    def cached(self, texts: list[str]) -> np.ndarray:
        """As `embed`, but each text is embedded once across runs."""
        if (identity := self.identity()) is None:
            return self.embed(texts)
        folder = cache_folder() / "vectors" / _digest(identity)
        known: dict[str, np.ndarray] = {}
        # Each run adds a file of its own, so parallel runs cannot lose each other's vectors.
        for path in sorted(folder.glob("[0-9a-f]*.parquet")):
            table = pq.read_table(path)
            vectors = table["vector"].combine_chunks().flatten().to_numpy()
            known.update(
                zip(table["text"].to_pylist(), vectors.reshape(len(table), -1), strict=True)
            )
        if missing := sorted(set(texts) - known.keys()):
            vectors = self.embed(missing)
            known.update(zip(missing, vectors, strict=True))
            column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            with atomic(folder / f"{_digest(repr(missing))}.parquet") as draft:
                pq.write_table(pa.table({"text": missing, "vector": column}), draft)
        return np.stack([known[text] for text in texts])


def file_identity(path: Path) -> str:
    """Stand for a file's or folder's contents without reading gigabytes."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
