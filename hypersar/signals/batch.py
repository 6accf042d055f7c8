"""Requests in numbers, as scorers and signals read them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from hypersar.data.events import UNNAMED_VISIT
from hypersar.data.ids import Ids
from hypersar.signals.estimates import MEDIUM_LAG, decay
from hypersar.signals.history import NO_ITEMS, Histories, History
from hypersar.signals.item_index import ItemIndex
from hypersar.text.encodings import Encodings
from hypersar.text.index import TextIndex
from hypersar.text.queries import Query
from hypersar.util.postings import Postings
from hypersar.util.sparse_rows import SparseRows

# Signals read no further back in a history than this many items.
LONGEST_HISTORY = 500
# After five half-lives, a basket no longer counts as recent.
RECENT_BASKETS = 5 * MEDIUM_LAG
# The ways to weigh a history. Each is a property of `Batch`.
SPANS = ("overall", "recent", "last")


@dataclass(frozen=True, slots=True)
class Context:
    """One request's person and query.

    user: The user's number, or -1 for a cold user, on whom the model was not trained.
    seen: The items that the user had in training.
    untrained: The further items of their history that the model has a vector for: those given
        with the request, or by an update.
    history: All that they did.
    session: The key of the present visit.
    rejected: The items that they are shown only when a search names one.
    """

    user: int
    query: Query
    seen: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    untrained: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    history: History = field(default_factory=History)
    session: int = UNNAMED_VISIT
    rejected: np.ndarray = field(default_factory=lambda: NO_ITEMS)

    @classmethod
    def of_user(cls, histories: Histories, user: int) -> "Context":
        """Return a stored user, with no query."""
        seen, history = histories.seen_by(user), histories.of_user(user)
        untrained = np.setdiff1d(history.items, seen)
        return cls(user if len(seen) else -1, Query(), seen, untrained, history)


@dataclass(frozen=True)
class Batch:
    """B requests, all of them searches or none, with the items' `ids`, `index` and `encodings`.

    It has an `item_index` if the catalogue is too large to scan.
    Its properties give the histories as [B, catalogue] matrices, weighted in several ways.
    """

    contexts: Sequence[Context]
    ids: Ids
    index: TextIndex
    encodings: Encodings | None = None
    item_index: ItemIndex | None = None

    def __len__(self) -> int:
        return len(self.contexts)

    def product(
        self, weights: SparseRows, table: sp.csr_array, budget: float = 1.0
    ) -> SparseRows | Postings:
        """Return weights @ table, for a table whose rows are sorted, and may be long."""
        return (
            weights @ table if self.item_index is None else Postings(weights, table, budget=budget)
        )

    @cached_property
    def queries(self) -> list[Query]:
        return [context.query for context in self.contexts]

    @property
    def is_search(self) -> bool:
        return self.queries[0].is_search

    @cached_property
    def by_query(self) -> tuple["Batch", np.ndarray]:
        """A batch with one request for each distinct query, and each request's place in it."""
        distinct = {context.query.text: context for context in self.contexts}
        places = {text: place for place, text in enumerate(distinct)}
        own = np.array([places[query.text] for query in self.queries])
        return replace(self, contexts=list(distinct.values())), own

    @cached_property
    def chosen(self) -> SparseRows:
        """Each entry of each history, by its weight. An item may stand in a row more than once."""
        return SparseRows.of(self._latest("items"), self._latest("weight"), len(self.ids))

    @cached_property
    def lag(self) -> np.ndarray:
        """For each entry of `chosen`, as are `event` and `is_target`."""
        return np.concatenate(self._latest("lag"))

    @cached_property
    def event(self) -> np.ndarray:
        return np.concatenate(self._latest("event"))

    @cached_property
    def is_target(self) -> np.ndarray:
        return np.concatenate(self._latest("is_target"))

    @cached_property
    def visit(self) -> SparseRows:
        """The entries of the present visit."""
        sessions = zip(self._latest("session"), self.contexts, strict=True)
        return self.chosen.where(np.concatenate([own == one.session for own, one in sessions]))

    @cached_property
    def overall(self) -> SparseRows:
        """The whole history, evenly."""
        return self.chosen.pooled()

    @cached_property
    def recent(self) -> SparseRows:
        """The latest few baskets, with time decay."""
        weights = decay(self.lag, MEDIUM_LAG) / np.sqrt(np.concatenate(self._latest("basket_size")))
        return self.chosen.with_values(self.chosen.values * weights).where(
            self.lag < RECENT_BASKETS
        )

    @cached_property
    def last(self) -> SparseRows:
        """The latest basket."""
        return self.recent.where(self.lag[self.lag < RECENT_BASKETS] == 0)

    def _latest(self, name: str) -> list[np.ndarray]:
        return [getattr(context.history, name)[-LONGEST_HISTORY:] for context in self.contexts]
