"""A request in numbers, and the stored rows from which its person's part is made."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.forgotten import NOBODY, Forgotten
from hypersar.data.ids import Ids
from hypersar.data.influence import is_counted, votes
from hypersar.data.log import Log
from hypersar.data.timeline import Timeline, visits
from hypersar.text.queries import Query
from hypersar.util.lines import Lines
from hypersar.util.sparse import columns_of, count_pairs

NO_ITEMS = np.zeros(0, np.int64)
# Signals read no further back than this.
REMEMBERED = 500
FADING, RECENT_MOMENTS = 0.7, 10


@dataclass(frozen=True, slots=True)
class Past:
    """What a person chose, oldest first: each item, how many moments `ago`, and its `weight`.

    The latest moment is 0 ago. `together` is the number of items in the item's moment.
    """

    items: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    ago: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    together: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    weight: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    def then(self, items: np.ndarray) -> "Past":
        """Add later items, each as a moment of its own."""
        count = len(items)
        return Past(
            np.concatenate([self.items, items]),
            np.concatenate([self.ago + count, np.arange(count - 1, -1, -1)]),
            np.concatenate([self.together, np.ones(count, np.int64)]),
            np.concatenate([self.weight, np.ones(count, np.float32)]),
        )


@dataclass(frozen=True, slots=True)
class Context:
    """`user` is -1 for someone on whom the model was not trained.

    `seen` is the user's training items. `history` is the further items in their `past` that the
    model can place: those given with the request, or by an update.
    """

    user: int
    query: Query
    seen: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    history: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    past: Past = field(default_factory=Past)


@dataclass
class Histories:
    """The stored rows. The model was trained on those that are `trained`; updates add the rest.

    `rejected` lists, by the user's own id, the items that they rated low. `batches` has
    digests of the updates whose rows could not be told from others one by one. Rows of the people
    who are `forgotten` are never taken in again.
    """

    log: Log
    trained: np.ndarray
    rejected: dict[str, list[int]] = field(default_factory=dict)
    batches: list[str] = field(default_factory=list)
    forgotten: Forgotten = NOBODY

    @classmethod
    def of(cls, log: Log) -> "Histories":
        return cls(log, np.ones(len(log), bool))

    def rejecting(self, rows: pd.DataFrame) -> "Histories":
        """Add the `user` and `item` of rows that were rated low."""
        rejected = {user: list(items) for user, items in self.rejected.items()}
        for user, item in zip(
            rows["user"], self.log.items.numbers(rows["item"]).tolist(), strict=True
        ):
            if item >= 0 and item not in rejected.setdefault(user, []):
                rejected[user].append(item)
        return replace(self, rejected=rejected)

    @cached_property
    def is_counted(self) -> np.ndarray:
        """Which rows may affect other people's rankings."""
        return is_counted(self.log)

    @cached_property
    def counted(self) -> Log:
        return self.log if self.is_counted.all() else self.log.take(self.is_counted)

    @property
    def since_fit(self) -> Log:
        """The rows that count, and that the model was not trained on."""
        return self.log.take(self.is_counted & ~self.trained)

    @cached_property
    def votes(self) -> Log:
        return votes(self.counted)

    @cached_property
    def seen(self) -> sp.csr_array:
        """A 0/1 matrix of users by the items that they had in training."""
        log, trained = self.log, self.trained
        shape = len(log.users), len(log.items)
        return count_pairs(log.user[trained], log.item[trained], shape).sign()

    @cached_property
    def _pasts(self) -> tuple[np.ndarray, Past]:
        log = visits(self.log)
        timeline = Timeline.of(log)
        rows = timeline.rows
        ago = timeline.moment[timeline.starts[log.user[rows] + 1] - 1] - timeline.moment
        usual = self.counted if np.ptp(log.weight if len(log) else 0) else log
        weight = usual.relative(log.weight[rows]).astype(np.float32)
        return timeline.starts, Past(log.item[rows], ago, timeline.size, weight)

    def has_rows(self, user: str | None) -> bool:
        number, starts = self.log.users.number(user or ""), self._pasts[0]
        return number >= 0 and bool(starts[number + 1] > starts[number])

    def past(self, user: int) -> Past:
        if user < 0:
            return Past()
        starts, every = self._pasts
        span = slice(starts[user], starts[user + 1])
        return Past(every.items[span], every.ago[span], every.together[span], every.weight[span])

    @cached_property
    def _has_new_rows(self) -> np.ndarray:
        users = self.log.user[~self.trained]
        return np.bincount(users[users >= 0], minlength=len(self.log.users)) > 0

    def context(
        self,
        user: int,
        query: Query,
        given: np.ndarray = NO_ITEMS,
        placed: np.ndarray | None = None,
    ) -> Context:
        """`given` follows the user's stored rows. `placed` marks the items that the model knows."""
        past = self.past(user).then(given) if len(given) else self.past(user)
        seen = history = NO_ITEMS
        if user >= 0:
            seen = columns_of(self.seen, user)
        if len(given) or (user >= 0 and self._has_new_rows[user]):
            history = np.setdiff1d(past.items, seen)
            history = history if placed is None else history[placed[history]]
        return Context(user if len(seen) else -1, query, seen, history, past)


class Contexts:
    """A batch of contexts, all searches or none, with the weighted histories that signals share."""

    def __init__(self, each: Sequence[Context], ids: Ids) -> None:
        self.each, self.ids = each, ids
        self.queries = [context.query for context in each]
        self.is_search = self.queries[0].is_search

    def __len__(self) -> int:
        return len(self.each)

    @cached_property
    def by_query(self) -> tuple["Contexts", np.ndarray]:
        """One context for each distinct query, and each context's place among those."""
        distinct = {context.query.text: context for context in self.each}
        places = {text: place for place, text in enumerate(distinct)}
        own = np.array([places[query.text] for query in self.queries])
        return Contexts(list(distinct.values()), self.ids), own

    @cached_property
    def chosen(self) -> Lines:
        """Each entry of each past, by its weight. An item may stand in a line more than once."""
        items, weights = self._latest("items"), self._latest("weight")
        return Lines.of(items, weights, len(self.ids))

    @cached_property
    def ago(self) -> np.ndarray:
        return np.concatenate(self._latest("ago"))

    @cached_property
    def overall(self) -> Lines:
        """The whole past, evenly."""
        chosen = self.chosen
        return chosen.scaled(np.diff(chosen.starts).clip(1) ** -0.5)

    @cached_property
    def recent(self) -> Lines:
        """The latest few moments, fading."""
        together = np.concatenate(self._latest("together"))
        fading = self.chosen.having(self.chosen.values * FADING**self.ago / np.sqrt(together))
        return fading.where(self.ago < RECENT_MOMENTS)

    @cached_property
    def last(self) -> Lines:
        return self.recent.where(self.ago[self.ago < RECENT_MOMENTS] == 0)

    def _latest(self, name: str) -> list[np.ndarray]:
        return [getattr(context.past, name)[-REMEMBERED:] for context in self.each]
