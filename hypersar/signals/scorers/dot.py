"""Ranking by the dot product of a context vector with item vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from hypersar.signals.batch import Context
from hypersar.signals.estimates import PSEUDO_COUNT
from hypersar.signals.scorers.base import Scorer
from hypersar.util.errors import HypersarError
from hypersar.util.products import products, products_at
from hypersar.util.ridge import ridge
from hypersar.util.sparse import scale_rows
from hypersar.util.vectors import normalised, spread_rows

FOLD_IN_RIDGE = 1e-3
FEW_ITEMS, SAMPLES = 2, 4


@dataclass
class DotScorer(Scorer):
    """The context vector is users[kind, user] + the pooled keyword vectors.

    items: [items, width].
    users: [kinds, users, width], with one kind, or rec then search.
    keywords: [keywords, width]. A query's are summed, and divided by their number to the power
        `pooling`.
    fold_in: [kinds, width + 1, width], from the mean of a history's item vectors to a user vector.
    history_shrinkage: In a search, a history of n items counts for n / (n + this).
    keyword_shrinkage: The keywords of a query with a `support` of n count for n / (n + this), as a
        vector fitted to so few would drown the person's.
    """

    tag = "dot"
    is_dot_product: ClassVar[bool] = True
    items: np.ndarray
    users: np.ndarray
    keywords: np.ndarray
    pooling: float = 0.0
    fold_in: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    history_shrinkage: float = 0.0
    keyword_shrinkage: float = 0.0

    def __post_init__(self) -> None:
        self.items = np.ascontiguousarray(self.items, np.float32)

    @property
    def uses_query(self) -> bool:
        return len(self.keywords) > 0

    def is_personal(self, context: Context) -> bool:
        return super().is_personal(context) and self._reads_users[self._kind(context)]

    @cached_property
    def _reads_users(self) -> list[bool]:
        return [bool(kind.any()) for kind in self.users]

    def _kind(self, context: Context) -> int:
        """A query that is mostly shrunk away leaves the person as they are in a recommendation."""
        query = context.query
        return int(
            query.is_search and query.support >= self.keyword_shrinkage and len(self.users) > 1
        )

    def scores(self, contexts: Sequence[Context]) -> np.ndarray:
        return products(self.vectors(contexts), self.items) + self.biases

    @property
    def biases(self) -> np.ndarray | float:
        """What each item's score has besides the product."""
        return 0.0

    def item_vectors(self, items: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return vectors whose product with a `context_vector` is the whole score."""
        return self.items[items]

    def context_vector(self, context: Context) -> np.ndarray:
        return self.vector(context)

    def vectors(self, contexts: Sequence[Context]) -> np.ndarray:
        return np.array([self.vector(context) for context in contexts], np.float32)

    def vector(self, context: Context) -> np.ndarray:
        return self.user_vector(context) + self.query_vector(context)

    def user_vector(self, context: Context) -> np.ndarray:
        kind = self._kind(context)
        vector = self.users[kind, context.user] if context.user >= 0 else self._zeros()
        if len(context.untrained):
            folded = np.append(self.item_vectors(context.untrained).mean(axis=0), np.float32(1))
            count = len(context.untrained) + len(context.seen)
            share, sure = (
                len(context.untrained) / count,
                count / (count + kind * self.history_shrinkage),
            )
            vector = (1 - share) * vector + share * sure * (folded @ self.fold_in[kind])
        return vector

    def query_vector(self, context: Context) -> np.ndarray:
        query = context.query
        count = len(query.keywords) + len(query.guessed)
        if not (count and self.uses_query):
            return self._zeros()
        sure = 1 - self.keyword_shrinkage / (query.support + self.keyword_shrinkage or 1)
        total = sure * self.keywords[query.keywords].sum(axis=0) + sum(query.guessed.values())
        return total / count**self.pooling

    def _zeros(self) -> np.ndarray:
        return np.zeros(self.users.shape[2], np.float32)

    @cached_property
    def directions(self) -> np.ndarray:
        """What each item is like, whatever its popularity."""
        return normalised(self.items)

    def similarities(self, item: int, others: np.ndarray, seen: sp.csr_array) -> np.ndarray:
        own = self.directions[item]
        return products_at(normalised(own[None]), self.directions, others[None])[0]

    def grown(self, items: int) -> Self:
        return self if items == len(self.items) else self.spread(np.arange(len(self.items)), items)

    def spread(self, numbers: np.ndarray, items: int) -> Self:
        """Return a scorer of so many items, among which its own have these `numbers`."""
        return replace(self, items=spread_rows(self.items, numbers, items))

    def forgetting(self, users: np.ndarray) -> "DotScorer":
        vectors = self.users.copy()
        vectors[:, users[users < vectors.shape[1]]] = 0
        return replace(self, users=vectors)

    def learn_fold_in(self, seen: sp.csr_array) -> None:
        """Ridge-regress the trained users' vectors on the mean of their items'.

        For searches it learns from a few items of each user. The mean of a few is far longer than
        that of many, and would otherwise be taken for a taste so strong that it drowns the query.
        """
        trained = np.flatnonzero(np.diff(seen.indptr))
        items = self.item_vectors()
        shape = len(self.users), items.shape[1] + 1, self.users.shape[2]
        self.fold_in, self.history_shrinkage = np.zeros(shape, np.float32), PSEUDO_COUNT
        for kind, vectors in enumerate(self.users if len(trained) else []):
            means, whose = scale_rows(seen[trained]) @ items, trained
            if kind:
                whose = np.tile(trained, SAMPLES)
                sizes = np.diff(seen.indptr)[whose, None]
                draws = np.random.default_rng(0).integers(sizes, size=(len(whose), FEW_ITEMS))
                means = items[seen.indices[seen.indptr[whose, None] + draws]].mean(axis=1)
            penalty = FOLD_IN_RIDGE * len(means) * float(np.median(means.var(axis=0))) + 1e-9
            self.fold_in[kind] = np.vstack(ridge(means, vectors[whose], penalty))


def as_product(scorer: Scorer | None) -> DotScorer | None:
    """Return the scorer if its scores are dot products."""
    return scorer if isinstance(scorer, DotScorer) and scorer.is_dot_product else None


def dot_product(scorer: Scorer | None, purpose: str) -> DotScorer:
    """As `as_product`, for a `purpose` that cannot do without."""
    if (product := as_product(scorer)) is None:
        raise HypersarError(f"This model does not rank by a dot product, which {purpose} need.")
    return product
