"""The baselines whose scores pass through a non-linear layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hypersar.signals.batch import Context
from hypersar.signals.scorers.dot import DotScorer

ITEMS_AT_ONCE = 2048


@dataclass(kw_only=True)
class TanhScorer(DotScorer):
    """DREM's. Its matrix W is already multiplied into `keywords`."""

    tag = "tanh"
    bias: np.ndarray

    def query_vector(self, context: Context) -> np.ndarray:
        return np.tanh(super().query_vector(context) + self.bias)


@dataclass(kw_only=True)
class DeepScorer(DotScorer):
    """DeepFM's: the dot product, plus relu([u, i, q] @ inner + bias) @ outer."""

    tag = "deep"
    is_dot_product = False
    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray

    @cached_property
    def _from_items(self) -> np.ndarray:
        return self.items @ self.inner[1]

    def scores(self, contexts: Sequence[Context]) -> np.ndarray:
        scores = super().scores(contexts)
        inner = self.inner
        shifts = [
            self.user_vector(c) @ inner[0] + self.query_vector(c) @ inner[2] for c in contexts
        ]
        for start in range(0, len(self.items), ITEMS_AT_ONCE):
            block = slice(start, start + ITEMS_AT_ONCE)
            for row, shift in zip(scores, np.array(shifts) + self.bias, strict=True):
                # relu(a + b) = max(a, -b) + b, which saves a pass over the items.
                row[block] += np.maximum(self._from_items[block], -shift) @ self.outer
                row[block] += shift @ self.outer
        return scores
