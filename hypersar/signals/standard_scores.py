"""Cosines of meaning, in standard deviations over the catalogue's mean, where that is positive.

Encoders' own scales differ widely.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hypersar.signals.batch import Batch
from hypersar.signals.item_index import USES
from hypersar.util.sparse_rows import SparseRows
from hypersar.util.top import PADDING, distinct_in_rows, top_of_found

# Of a large catalogue, so many items give the mean and the deviation.
SAMPLED_ITEMS = 2000
# Gives B vectors' cosines with their [B, C] items, or with all.
Cosines = Callable[[np.ndarray, np.ndarray | None], np.ndarray]


def standard_scores(batch: Batch, vectors: np.ndarray, cosines: Cosines) -> "SparseRows | Scores":
    items, sample = len(batch.ids), None
    if batch.item_index is not None:
        sample = np.tile(np.arange(0, items, items // SAMPLED_ITEMS or 1), (len(vectors), 1))
    found = cosines(vectors, sample)
    mean, factor = (
        found.mean(axis=1, keepdims=True),
        1 / found.std(axis=1, keepdims=True).clip(1e-9),
    )
    scores = Scores(batch, cosines, vectors, mean, factor)
    return scores if sample is not None else scores.everywhere(found)


@dataclass(frozen=True)
class Scores:
    """Stands for (cosine - `mean`) × `factor`, which are [B, 1], and answers as `SparseRows` do."""

    batch: Batch
    cosines: Cosines
    vectors: np.ndarray
    mean: np.ndarray
    factor: np.ndarray

    def scaled(self, factors: np.ndarray) -> "Scores":
        return replace(self, factor=self.factor * factors[:, None])

    def take(self, rows: np.ndarray) -> "Scores":
        return replace(
            self, vectors=self.vectors[rows], mean=self.mean[rows], factor=self.factor[rows]
        )

    def everywhere(self, cosines: np.ndarray | None = None) -> SparseRows:
        cosines = self.cosines(self.vectors, None) if cosines is None else cosines
        return SparseRows.of_dense(self._standard(cosines, slice(None)))

    def at(self, columns: np.ndarray) -> np.ndarray:
        scores = self._standard(self.cosines(self.vectors, columns), columns)
        return scores.clip(0) * (columns != PADDING)

    def top(self, k: int, eligible: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        if eligible is None:
            eligible = np.ones((len(self.vectors), len(self.batch.ids)), bool)
        found = distinct_in_rows(self.nominees(k, eligible))
        return top_of_found(found, self.at(found), k)

    def nominees(self, k: int, eligible: np.ndarray, *_: object) -> np.ndarray:
        """The nearest by meaning, however many are asked for, and whatever their popularity."""
        index = self.batch.item_index
        assert index is not None
        assert index.meanings is not None
        return index.nearest(index.meanings, USES[self.batch.is_search], self.vectors, eligible)

    def mark_over(self, floors: np.ndarray, marks: np.ndarray) -> None:
        marks |= self._standard(self.cosines(self.vectors, None), slice(None)) > floors[:, None]

    def _standard(self, cosines: np.ndarray, items: np.ndarray | slice) -> np.ndarray:
        assert self.batch.encodings is not None
        return (cosines - self.mean) * self.factor * (self.batch.encodings.scales[items] > 0)
