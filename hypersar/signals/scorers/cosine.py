"""HyperSaR's cosine scores, with a popularity prior and the user's memory of the query."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from hypersar.signals.batch import Context
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.sparse import columns_of
from hypersar.util.vectors import spread_rows


@dataclass(kw_only=True)
class CosineScorer(DotScorer):
    """score = cosine / temperature + `prior` × `popularity`, which is each item's log popularity.

    `temperatures` are for rec and search.
    The vector of an item that has only its content is shorter, as it is less sure.

    Row n of `memory` marks the items that a user reached by a query, where
    `memory_keys[n]` is user × keywords + the query's keyword.
    """

    tag = "cosine"
    temperatures: list[float]
    prior: float
    popularity: np.ndarray
    memory: sp.csr_array
    memory_keys: np.ndarray
    memory_gate: np.ndarray

    @property
    def directions(self) -> np.ndarray:
        return self.items

    @property
    def biases(self) -> np.ndarray:
        return np.float32(self.prior) * self.popularity

    def item_vectors(self, items: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.column_stack([self.items[items], self.popularity[items]])

    def context_vector(self, context: Context) -> np.ndarray:
        return np.append(self.vector(context), np.float32(self.prior))

    def vector(self, context: Context) -> np.ndarray:
        direction = super().vector(context)
        if len(remembered := self._remembered(context)):
            recalled = self.directions[remembered].sum(axis=0) / len(remembered) ** 0.5
            direction += self.memory_gate * recalled
        length = float(direction @ direction) ** 0.5 or 1.0
        scale = length * self.temperatures[context.query.is_search]
        return (direction / scale).astype(np.float32, copy=False)

    def _remembered(self, context: Context) -> np.ndarray:
        key = context.user * len(self.keywords) + context.query.whole
        row = self.memory_keys.searchsorted(key)
        asked = context.user >= 0 and context.query.whole >= 0
        if asked and row < len(self.memory_keys) and self.memory_keys[row] == key:
            return columns_of(self.memory, int(row))
        return self.memory.indices[:0]

    def spread(self, numbers: np.ndarray, items: int) -> Self:
        parts = self.memory.data, numbers[self.memory.indices], self.memory.indptr
        return replace(
            super().spread(numbers, items),
            popularity=spread_rows(self.popularity, numbers, items),
            memory=sp.csr_array(parts, shape=(self.memory.shape[0], items)),
        )

    def forgetting(self, users: np.ndarray) -> "CosineScorer":
        kept = ~np.isin(self.memory_keys // max(len(self.keywords), 1), users)
        vectors = super().forgetting(users).users
        memory, keys = self.memory[kept], self.memory_keys[kept]
        return replace(self, users=vectors, memory=memory, memory_keys=keys)
