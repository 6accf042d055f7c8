"""The baselines whose scores pass through a non-linear layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hypersar.signals.scorers.base import Context
from hypersar.signals.scorers.dot import DotScorer

ITEMS_AT_ONCE = 2048


@dataclass(kw_only=True)
class TanhScorer(DotScorer):
    """DREM's. Its matrix W is already multiplied into `keywords`."""

    bias: np.ndarray

    def query_vector(self, context: Context) -> np.ndarray:
        return np.tanh(super().query_vector(context) + self.bias)


@dataclass(kw_only=True)
class DeepScorer(DotScorer):
    """DeepFM's: the dot product, plus relu([u, i, q] @ inner + bias) @ outer."""

    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray

    @property
    def is_dot_product(self) -> bool:
        return False

    @cached_property
    def _from_items(self) -> np.ndarray:
        return self.items @ self.inner[1]

    def scores(self, contexts: Sequence[Context]) -> np.ndarray:
        scores = super().scores(contexts)
        users = np.array([self.user_vector(context) for context in contexts])
        queries = np.array([self.query_vector(context) for context in contexts])
        shifts = users @ self.inner[0] + queries @ self.inner[2] + self.bias
        # relu(a + b) = max(a, -b) + b, which saves a pass over the items.
        scores += (shifts @ self.outer)[:, None]
        for start in range(0, len(self.items), ITEMS_AT_ONCE):
            block = slice(start, start + ITEMS_AT_ONCE)
            for line, shift in zip(scores, shifts, strict=True):
                line[block] += np.maximum(self._from_items[block], -shift) @ self.outer
        return scores
