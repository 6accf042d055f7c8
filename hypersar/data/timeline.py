"""Each person's rows in order of time."""

from dataclasses import dataclass

import numpy as np

from hypersar.data.log import Log

# With fewer returns than this, hiding what people have costs less than showing it.
RETURNING_SHARE = 0.05


@dataclass(frozen=True)
class Timeline:
    """`rows` lists the rows that have a user: by user, time, item and event type. A basket is a
    user's rows of one time.

    User u has the places from `starts[u]` to `starts[u + 1]`. For each place, `basket` counts the
    user's earlier baskets, `opens` is the place where its basket begins, and `size` is that
    basket's number of rows. Without times, all of a user's rows are one basket.
    """

    rows: np.ndarray
    starts: np.ndarray
    basket: np.ndarray
    opens: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, log: Log) -> "Timeline":
        time = np.nan_to_num(log.time)
        rows = np.lexsort((log.event, log.item, time, log.user))[log.is_anonymous.sum() :]
        user, time = log.user[rows], time[rows]
        starts = np.searchsorted(user, np.arange(len(log.users) + 1))
        begins = np.ones(len(rows), bool)
        begins[1:] = (user[1:] != user[:-1]) | (time[1:] != time[:-1])
        number = begins.cumsum() - 1
        basket = number - number[starts[user]]
        return cls(
            rows, starts, basket, np.flatnonzero(begins)[number], np.bincount(number)[number]
        )

    @property
    def lag(self) -> np.ndarray:
        """For each place, how many of its user's baskets come after its own."""
        sizes = np.diff(self.starts)
        return self.basket[np.repeat(self.starts[1:] - 1, sizes)] - self.basket

    def is_return(self, log: Log) -> np.ndarray:
        """For each place, whether its user had its item, by a target type, at an earlier basket."""
        pair = np.unique(log.pair[self.rows], return_inverse=True)[1]
        first = np.full(len(pair), len(pair))
        is_target = log.is_target[self.rows]
        np.minimum.at(first, pair[is_target], self.basket[is_target])
        return self.basket > first[pair]


def people_come_back(log: Log) -> bool:
    """Whether choosing an item again is usual. Without times, a return looks like a copied line."""
    log = log.targets
    timeline = Timeline.of(log)
    later = timeline.basket > 0
    return bool(later.any() and timeline.is_return(log)[later].mean() >= RETURNING_SHARE)


def basket_rows(log: Log) -> Log:
    """Keep one row, the heaviest, for each item and event type of each basket of each user."""
    time = np.nan_to_num(log.time)
    order = np.lexsort((-log.weight, log.event, log.item, time, log.user))[log.is_anonymous.sum() :]
    first = np.ones(len(order), bool)
    first[1:] = np.any([np.diff(key[order]) != 0 for key in (log.pair, time, log.event)], axis=0)
    return log.take(order[first])
