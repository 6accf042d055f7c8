"""The stored rows, and each person's history among them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.forgotten import NOBODY, Forgotten
from hypersar.data.influence import is_counted, votes
from hypersar.data.log import Log
from hypersar.data.timeline import Timeline, visits
from hypersar.util.sparse import columns_of, count_pairs

NO_ITEMS = np.zeros(0, np.int64)


@dataclass(frozen=True, slots=True)
class History:
    """What one person chose, oldest first. Items of one time are a basket.

    items: [n] catalogue positions.
    time: [n] as in the log, or NaN if it is not known.
    lag: [n] how many baskets ago each was chosen. The latest is 0.
    basket_size: [n] the number of items in each one's basket.
    weight: [n] relative to the log's mean.
    """

    items: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    time: np.ndarray = field(default_factory=lambda: np.zeros(0))
    lag: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    basket_size: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    weight: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    def then(self, items: np.ndarray, time: np.ndarray) -> "History":
        """Add later items. As when stored, a basket has each item once, in order of position.

        An item with no time is a basket of its own.
        """
        basket = np.append(0, time[1:] != time[:-1]).cumsum()
        if basket[-1] + 1 < len(items):
            kept = np.unique(basket * (items.max() + 1) + items, return_index=True)[1]
            items, time, basket = items[kept], time[kept], basket[kept]
        return History(
            np.concatenate([self.items, items]),
            np.concatenate([self.time, time]),
            np.concatenate([self.lag + basket[-1] + 1, basket[-1] - basket]),
            np.concatenate([self.basket_size, np.bincount(basket)[basket]]),
            np.concatenate([self.weight, np.ones(len(items), np.float32)]),
        )


@dataclass
class Histories:
    """Every row that a model holds, with what it knows of people beside them.

    trained: Which rows the model was trained on. Updates add the others.
    rejected: The items that each user rated low, all by their own ids.
    batches: Digests of the updates whose rows could not be told from others one by one.
    forgotten: The people whose rows are never taken in again.
    untraced_searches: As in `Sources`.
    """

    log: Log
    trained: np.ndarray
    rejected: dict[str, list[str]] = field(default_factory=dict)
    batches: list[str] = field(default_factory=list)
    forgotten: Forgotten = NOBODY
    untraced_searches: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, log: Log) -> "Histories":
        return cls(log, np.ones(len(log), bool))

    def rejecting(self, rows: pd.DataFrame) -> "Histories":
        """Add the `user` and `item` of rows that were rated low."""
        rejected = {user: dict.fromkeys(items) for user, items in self.rejected.items()}
        for user, item in zip(rows["user"], rows["item"], strict=True):
            rejected.setdefault(user, {})[item] = None
        return replace(self, rejected={user: list(items) for user, items in rejected.items()})

    @cached_property
    def is_counted(self) -> np.ndarray:
        """Which rows may affect other people's rankings."""
        return is_counted(self.log)

    @cached_property
    def counted(self) -> Log:
        return self.log if self.is_counted.all() else self.log.take(self.is_counted)

    @cached_property
    def votes(self) -> Log:
        return votes(self.counted)

    @property
    def since_fit(self) -> Log:
        """The rows that count, and that the model was not trained on."""
        return self.log.take(self.is_counted & ~self.trained)

    @cached_property
    def seen(self) -> sp.csr_array:
        """A 0/1 matrix of users by the items that they had in training."""
        log, trained = self.log, self.trained
        shape = len(log.users), len(log.items)
        return count_pairs(log.user[trained], log.item[trained], shape).sign()

    def seen_by(self, user: int) -> np.ndarray:
        return columns_of(self.seen, user) if user >= 0 else NO_ITEMS

    def of_user(self, user: int) -> History:
        """Return a user's history, which is empty for -1."""
        if user < 0:
            return History()
        starts, fields = self._by_user
        span = slice(starts[user], starts[user + 1])
        return History(*(values[span] for values in fields))

    def has_rows(self, user: str | None) -> bool:
        number, starts = self.log.users.number(user or ""), self._by_user[0]
        return number >= 0 and bool(starts[number + 1] > starts[number])

    @cached_property
    def has_untrained_rows(self) -> np.ndarray:
        """For each user."""
        users = self.log.user[~self.trained]
        return np.bincount(users[users >= 0], minlength=len(self.log.users)) > 0

    @cached_property
    def _by_user(self) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """Where each user starts, in the fields of everyone's histories laid end to end."""
        log = visits(self.log)
        timeline = Timeline.of(log)
        rows = timeline.rows
        usual = self.counted if np.ptp(log.weight if len(log) else 0) else log
        weight = usual.relative(log.weight[rows]).astype(np.float32)
        return timeline.starts, (
            log.item[rows],
            log.time[rows],
            timeline.lag,
            timeline.size,
            weight,
        )
