"""The stored rows, and each person's history among them."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.events import MOST_TYPES
from hypersar.data.forgotten import NOBODY, Forgotten, no_sign_ins
from hypersar.data.ids import Ids
from hypersar.data.influence import is_counted, votes
from hypersar.data.log import Log
from hypersar.data.rejections import no_rejections, standing
from hypersar.data.timeline import Timeline, basket_rows
from hypersar.util.sparse import columns_of, count_pairs

NO_ITEMS = np.zeros(0, np.int64)


@dataclass(frozen=True, slots=True)
class Entries:
    """Some events of one person, oldest first.

    items: [n] catalogue positions.
    time: [n] as in the log, or NaN if it is not known.
    weight: [n] relative to the log's mean.
    event: [n] the numbers of their types. `is_target` marks those of a target type.
    session: [n] the keys of their visits.
    """

    items: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    time: np.ndarray = field(default_factory=lambda: np.zeros(0))
    weight: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    event: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int8))
    is_target: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    session: np.ndarray = field(default_factory=lambda: NO_ITEMS)


@dataclass(frozen=True, slots=True)
class History(Entries):
    """All that one person did. Entries of one time are a basket.

    lag: [n] how many baskets ago each was. The latest is 0.
    basket_size: [n] the number of entries in each one's basket.
    """

    lag: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    basket_size: np.ndarray = field(default_factory=lambda: NO_ITEMS)

    @property
    def had(self) -> np.ndarray:
        """The items that the person has. To have viewed one is not to have it."""
        return self.items[self.is_target]

    def then(self, later: Entries) -> "History":
        """Add later entries. As when stored, a basket has each item and type once, in order.

        An entry with no time is a basket of its own.
        """
        basket = np.append(0, later.time[1:] != later.time[:-1]).cumsum()
        kept: np.ndarray | slice = slice(None)
        if basket[-1] + 1 < len(basket):
            keys = (basket * (later.items.max() + 1) + later.items) * MOST_TYPES + later.event
            heaviest = np.argsort(-later.weight, kind="stable")
            kept = heaviest[np.unique(keys[heaviest], return_index=True)[1]]
        basket = basket[kept]
        return History(
            **{
                f: np.concatenate([getattr(self, f), getattr(later, f)[kept]]) for f in ENTRY_FIELDS
            },
            lag=np.concatenate([self.lag + basket[-1] + 1, basket[-1] - basket]),
            basket_size=np.concatenate([self.basket_size, np.bincount(basket)[basket]]),
        )


ENTRY_FIELDS = [one.name for one in fields(Entries)]


@dataclass
class Histories:
    """Every row that a model holds, with what it knows of people beside them.

    trained: Which rows the model was trained on. Updates add the others.
    rejected: The low ratings and negative events that no later event has overruled.
    batches: Digests of the updates whose rows could not be told from others one by one.
    forgotten: The people whose rows are never taken in again.
    untraced_searches: As in `Sources`.
    sign_ins: The `user` and `session` of rows that were dropped, for forgetting.
    """

    log: Log
    trained: np.ndarray
    rejected: pd.DataFrame = field(default_factory=no_rejections)
    batches: list[str] = field(default_factory=list)
    forgotten: Forgotten = NOBODY
    untraced_searches: dict[str, int] = field(default_factory=dict)
    sign_ins: pd.DataFrame = field(default_factory=no_sign_ins)

    @classmethod
    def of(cls, log: Log) -> "Histories":
        return cls(log, np.ones(len(log), bool))

    def rejecting(self, rows: pd.DataFrame) -> "Histories":
        """Add rejections, and drop any that the log's later rows overrule."""
        both = pd.concat([self.rejected, rows], ignore_index=True)
        return replace(self, rejected=standing(both, self.log))

    def users_of(self, forgotten: Forgotten) -> tuple[np.ndarray, Forgotten]:
        """Return the forgotten users and guests, and the list with all their known sessions."""
        return forgotten.with_sessions_in(self.sign_ins).users_in(self.log)

    def rejected_by(self, user: str | None) -> np.ndarray:
        """Return the items that a user has rejected."""
        users, items = self._rejected
        return columns_of(items, number) if (number := users.number(user or "")) >= 0 else NO_ITEMS

    @cached_property
    def _rejected(self) -> tuple[Ids, sp.csr_array]:
        """The users who have rejections, who may have no other rows, and their items."""
        user, names = pd.factorize(self.rejected["user"])
        item = self.log.items.numbers(self.rejected["item"])
        shape = len(names), len(self.log.items)
        return Ids(names), count_pairs(user, item, shape)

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

    @property
    def has_trained_rows(self) -> np.ndarray:
        """For each item."""
        return np.bincount(self.log.item[self.trained], minlength=len(self.log.items)) > 0

    def seen_by(self, user: int) -> np.ndarray:
        return columns_of(self.seen, user) if user >= 0 else NO_ITEMS

    def of_user(self, user: int) -> History:
        """Return a user's history, which is empty for -1."""
        if user < 0:
            return History()
        starts, arrays = self._by_user
        span = slice(starts[user], starts[user + 1])
        return History(*(values[span] for values in arrays))

    def relative(self, weights: np.ndarray) -> np.ndarray:
        """Return weights as a history has them. One that is NaN is the usual one."""
        relative = self.counted.relative(weights) if len(self.log) else np.ones(len(weights))
        return np.nan_to_num(relative, nan=1).astype(np.float32)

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
        log = basket_rows(self.log)
        timeline = Timeline.of(log)
        rows = timeline.rows
        weight = self.relative(log.weight[rows])
        entries = log.item[rows], log.time[rows], weight, log.event[rows], log.is_target[rows]
        return timeline.starts, (*entries, log.session[rows], timeline.lag, timeline.size)
