"""Pretrained vectors on disk, keyed by digests: the texts are people's queries."""

import hashlib
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hypersar.util.files import atomic, cache_folder
from hypersar.util.terminal import progress_bar

logger = logging.getLogger(__name__)
PREFIX = "keyed-"
# So many texts make a step of the progress bar, and so many a file, which outlasts a killed run.
STEP, PER_FILE = 256, 8192


def cached_vectors(
    identity: str, texts: list[str], embed: Callable[[list[str]], np.ndarray]
) -> np.ndarray:
    """Return a vector for each text. Only what the cache lacks for `identity` is embedded."""
    folder = cache_folder() / "vectors" / _digest(identity)
    keys = {text: _digest(text) for text in texts}
    known = _read(folder, keys.values())
    # Texts of like length waste the least on padding.
    missing = sorted((text for text in keys if keys[text] not in known), key=lambda t: (len(t), t))
    with progress_bar("embedding", len(missing), len(missing) > STEP) as advance:
        for part in _parts(missing, PER_FILE):
            vectors, new = [], [keys[text] for text in part]
            for step in _parts(part, STEP):
                vectors += list(embed(step))
                advance(len(step))
            known.update(zip(new, vectors, strict=True))
            _add(folder, new, np.stack(vectors))
    return np.stack([known[keys[text]] for text in texts])


def _parts(texts: list[str], size: int) -> list[list[str]]:
    return [texts[start : start + size] for start in range(0, len(texts), size)]


def evict(texts: Iterable[str]) -> None:
    """Delete every embedder's vectors of these texts, and any file that is not keyed by digests."""
    is_gone = _among(map(_digest, texts))
    for path in (cache_folder() / "vectors").glob("*/[!.]*.parquet"):
        with suppress(FileNotFoundError):
            if not path.name.startswith(PREFIX):
                path.unlink()
            elif len(pq.read_table(path, columns=["key"], filters=is_gone)):
                with atomic(path) as draft:
                    pq.write_table(pq.read_table(path, filters=~is_gone), draft)


def _among(keys: Iterable[str]) -> pc.Expression:
    return pc.field("key").isin(pa.array(list(keys), pa.string()))


def _read(folder: Path, keys: Iterable[str]) -> dict[str, np.ndarray]:
    known: dict[str, np.ndarray] = {}
    wanted = _among(keys)
    for path in sorted(folder.glob(f"{PREFIX}*.parquet")):
        if len(table := pq.read_table(path, filters=wanted)):
            vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
            known.update(zip(table["key"].to_pylist(), vectors, strict=True))
    return known


def _add(folder: Path, keys: list[str], vectors: np.ndarray) -> None:
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    try:
        # Each run adds a file of its own, so parallel runs cannot lose each other's vectors.
        with atomic(folder / f"{PREFIX}{_digest(''.join(keys))}.parquet") as draft:
            pq.write_table(pa.table({"key": keys, "vector": column}), draft)
    except OSError as error:
        logger.info("The vectors are not cached (%s). HYPERSAR_CACHE names a folder.", error)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
