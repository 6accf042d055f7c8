"""Ranking by the dot product of a context vector with item vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from hypersar.signals.scorers.base import Context, Scorer
from hypersar.util.ridge import ridge
from hypersar.util.sparse import scale_rows

FOLD_IN_RIDGE = 1e-3


@dataclass
class DotScorer(Scorer):
    """The context vector is users[kind, user] + the pooled keyword vectors.

    `users` is [kinds, users, width], with one kind, or rec then search. Keywords are summed
    and divided by their number to the power `pooling`. `fold_in` [kinds, width + 1, width]
    takes the mean of a history's item vectors to a user vector.
    """

    items: np.ndarray
    users: np.ndarray
    keywords: np.ndarray
    pooling: float = 0.0
    fold_in: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    @property
    def uses_query(self) -> bool:
        return len(self.keywords) > 0

    @property
    def is_dot_product(self) -> bool:
        return True

    def scores(self, contexts: Sequence[Context]) -> np.ndarray:
        return np.array([self.vector(context) for context in contexts]) @ self.items.T

    def vector(self, context: Context) -> np.ndarray:
        return self.user_vector(context) + self.query_vector(context)

    def user_vector(self, context: Context) -> np.ndarray:
        kind = int(context.query.is_search and len(self.users) > 1)
        known = context.user >= 0 and len(context.seen) > 0
        vector = self.users[kind, context.user] if known else np.zeros_like(self.users[0, 0])
        if len(context.history):
            folded = np.append(self.items[context.history].mean(axis=0), np.float32(1))
            share = len(context.history) / (len(context.history) + len(context.seen))
            vector = (1 - share) * vector + share * (folded @ self.fold_in[kind])
        return vector

    def query_vector(self, context: Context) -> np.ndarray:
        query = context.query
        count = len(query.keywords) + len(query.guessed)
        if not (count and self.uses_query):
            return np.zeros_like(self.users[0, 0])
        total = self.keywords[query.keywords].sum(axis=0) + sum(query.guessed.values())
        return total / count**self.pooling

    @property
    def tastes(self) -> np.ndarray:
        """The part of the item vectors that says what an item is like."""
        return self.items

    @cached_property
    def directions(self) -> np.ndarray:
        return self.tastes / np.linalg.norm(self.tastes, axis=1, keepdims=True).clip(1e-12)

    def similarities(self, item: int, seen: sp.csr_array) -> np.ndarray:
        return self.directions @ self.directions[item]

    def learn_fold_in(self, seen: sp.csr_array) -> None:
        """Ridge-regress the trained users' vectors on the mean of their items'."""
        trained = np.diff(seen.indptr) > 0
        means = (scale_rows(seen) @ self.items)[trained]
        penalty = FOLD_IN_RIDGE * len(means) * float(np.median(means.var(axis=0))) + 1e-9
        self.fold_in = np.stack(
            [np.vstack(ridge(means, kind[trained], penalty)) for kind in self.users]
        )
