"""A log of (user, item, query) rows, with their times, weights, event types and visits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.catalogue import Catalogue
from hypersar.data.events import NO_SESSION, EventTypes, session_keys
from hypersar.data.ids import Ids
from hypersar.data.items import Items
from hypersar.util.sparse import count_pairs

HOUR, DAY, LAST_POSITION = 3_600, 86_400, 10**6
# What is usual is what one person in a hundred reaches, but at least three and at most ten people.
USUAL_SHARE, MIN_PEOPLE, MOST_PEOPLE = 0.01, 3, 10
# A weight may be this many times the median though nobody else's is.
HEAVIEST = 5
NOT_A_LETTER = re.compile(r"[\W_]+")
ROW_FIELDS = ("user", "item", "query", "weight", "time", "event", "session")


def _no_numbers() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Log:
    """Numbered rows. `query` points into `queries`, whose first entry is the empty query.

    user: -1 in an anonymous row. The rows of one visit that have no user are a guest's, who has a
        number in `users` and a blank id.
    time: NaN in a log without times, and in seconds if the log is `dated`.
    event: The number of each row's type in `events`.
    session: A key for each row's visit, or NO_SESSION.
    reviews: A text for each row, where the log has one.
    """

    users: Ids = field(default_factory=Ids)
    catalogue: Catalogue = field(default_factory=Catalogue)
    queries: np.ndarray = field(default_factory=lambda: np.array([""], dtype=object))
    user: np.ndarray = field(default_factory=_no_numbers)
    item: np.ndarray = field(default_factory=_no_numbers)
    query: np.ndarray = field(default_factory=_no_numbers)
    weight: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    time: np.ndarray = field(default_factory=lambda: np.zeros(0))
    event: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int8))
    session: np.ndarray = field(default_factory=_no_numbers)
    dated: bool = False
    events: EventTypes = field(default_factory=EventTypes)
    reviews: pd.Series | None = None

    @classmethod
    def from_frame(
        cls,
        rows: pd.DataFrame,
        items: Items | None = None,
        dated: bool = False,
        target: Sequence[str] = (),
    ) -> "Log":
        empty = cls(dated=dated, events=EventTypes(target=list(target)))
        return replace(empty.extended(rows, items), reviews=rows.get("text"))

    def extended(self, rows: pd.DataFrame, items: Items | None = None) -> "Log":
        """Append rows of text `user`, `item` and `query`.

        They may have numeric `time` and `weight`, and text `event` and `session`.
        """
        users, catalogue = self.users.extended(rows["user"]), self.catalogue
        catalogue = catalogue.with_items(items, rows["item"])
        codes, texts = pd.factorize(rows["query"])
        queries, merged = np.unique(
            np.array([*self.queries, *(text.strip() for text in texts)], dtype=object),
            return_inverse=True,
        )

        def appended(held: np.ndarray, name: str, default: float) -> np.ndarray:
            new = np.broadcast_to(np.asarray(rows.get(name, default), held.dtype), len(rows))
            return np.append(held, new)

        time, events = appended(self.time, "time", np.nan), self.events
        if "event" in rows:
            events = events.extended(rows["event"], time[len(self) :])
            event = rows["event"].map(events.numbers)
        else:
            event = np.full(len(rows), events.numbers[""])
        session = session_keys(rows["session"]) if "session" in rows else np.zeros(len(rows), int)
        users, user = self._with_guests(users, users.numbers(rows["user"]), session)
        return Log(
            users=users,
            catalogue=catalogue,
            queries=queries,
            user=np.append(self.user, user),
            item=np.append(self.item, catalogue.ids.numbers(rows["item"])),
            query=merged[np.append(self.query, codes + len(self.queries))],
            weight=appended(self.weight, "weight", 1),
            time=time,
            event=np.append(self.event, np.asarray(event, np.int8)),
            session=np.append(self.session, session),
            dated=self.dated,
            events=events,
        )

    def _with_guests(
        self, users: Ids, user: np.ndarray, session: np.ndarray
    ) -> tuple[Ids, np.ndarray]:
        """Give each new row that has only a visit its guest: one of the log's, or a new one."""
        is_guest = (user < 0) & (session != NO_SESSION)
        if not is_guest.any():
            return users, user
        held = ~self.is_anonymous & (self.named_user < 0)
        known, first = np.unique(self.session[held], return_index=True)
        new = np.setdiff1d(session[is_guest], known)
        numbers = np.append(self.user[held][first], len(users) + np.arange(len(new)))
        user[is_guest] = numbers[pd.Index(np.append(known, new)).get_indexer(session[is_guest])]
        return Ids([*users.names, *[""] * len(new)]), user

    def with_missing_titles(self, titles: Items | None) -> "Log":
        """Take from a table of `item` and `title` the titles that the catalogue lacks."""
        if titles is None:
            return self
        names = titles.names
        lacking = self.catalogue.titles[self.items.numbers(names)] == ""
        titled = self.catalogue.with_items(titles.filter(lacking), names)
        return replace(self, catalogue=replace(titled, listed=self.catalogue.listed))

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: np.ndarray) -> "Log":
        """Keep some rows and all ids. No trace of the other rows' text remains."""
        kept: dict[str, Any] = {name: getattr(self, name)[rows] for name in ROW_FIELDS}
        used, query = np.unique(np.append(0, kept["query"]), return_inverse=True)
        kept["query"] = query[1:]
        return replace(
            self,
            **kept,
            queries=self.queries[used],
            reviews=None if self.reviews is None else self.reviews.iloc[rows],
        )

    def renumbered(self, items: np.ndarray) -> "Log":
        """Keep only these items, in this order. They include all that have rows."""
        number = np.zeros(len(self.items), np.int64)
        number[items] = np.arange(len(items))
        return replace(self, catalogue=self.catalogue.take(items), item=number[self.item])

    def without(self, users: np.ndarray) -> "Log":
        """Take out some users' rows, and blank their ids."""
        return replace(self.take(~np.isin(self.user, users)), users=self.users.without(users))

    @property
    def items(self) -> Ids:
        return self.catalogue.ids

    @property
    def is_search(self) -> np.ndarray:
        return self.query > 0

    @property
    def is_anonymous(self) -> np.ndarray:
        return self.user < 0

    @property
    def named_user(self) -> np.ndarray:
        """As `user`, but with -1 for guests too: two visits need not be two people."""
        return np.where(np.append(self.users.names == "", True)[self.user], -1, self.user)

    @cached_property
    def owner(self) -> np.ndarray:
        """The user whose each row is, or -1. A guest's rows are the user's who shares the session.

        This is for counting people. A history has only the rows that name its user.
        """
        owner = self.named_user
        if (guests := np.flatnonzero(owner != self.user)).size:
            is_named = owner >= 0
            by_session = pd.Series(owner[is_named]).groupby(self.session[is_named]).first()
            owner[guests] = by_session.reindex(self.session[guests], fill_value=-1)
        return owner

    @cached_property
    def spelling(self) -> np.ndarray:
        """A number for each query, which is shared by those that differ in case or punctuation."""
        plain = [NOT_A_LETTER.sub("", text.casefold()) or text for text in self.queries]
        return pd.factorize(np.array(plain, object))[0]

    @property
    def is_target(self) -> np.ndarray:
        return self.events.is_target[self.event]

    @property
    def targets(self) -> "Log":
        """The rows of the target types."""
        return self if self.events.is_target.all() else self.take(self.is_target)

    @property
    def has_sessions(self) -> bool:
        return bool((self.session != NO_SESSION).any())

    @property
    def person(self) -> np.ndarray:
        """Each row's user. Each anonymous row has a further number of its own."""
        return np.where(self.is_anonymous, len(self.users) + self.is_anonymous.cumsum(), self.user)

    def usual_most(self, values: np.ndarray, most_people: int = MOST_PEOPLE) -> float:
        """Return a robust maximum: the k-th largest per-user maximum, for k 1% of the users."""
        each = np.sort(pd.Series(values).groupby(self.person, sort=False).max().to_numpy())
        several = int(np.clip(USUAL_SHARE * len(each), MIN_PEOPLE, most_people))
        return float(each[-several] if len(each) >= several else each.max(initial=0))

    @cached_property
    def now(self) -> float:
        """The time from which rows' ages are counted. A few late rows do not move it."""
        return min(self.usual_most(self.time), self.busy_until)

    @cached_property
    def busy_until(self) -> float:
        """The time of the last row before a silence that only a few rows follow, or infinity.

        They are few while they are under a fifth of the log, and under a usual day's rows for each
        month of the silence. So a shop that reopens soon has enough, and a wrong year does not.
        """
        if not self.dated:
            return np.inf
        times = np.sort(self.time)
        after = np.flatnonzero(np.diff(times) > DAY) + 1
        # The later half of the rows before each silence gives the rate, whatever the first dates.
        rate = after / 2 / np.maximum(times[after - 1] - times[after // 2], DAY)
        needed = np.minimum(rate * (times[after] - times[after - 1]) / 30, len(self) / 5)
        return float(times[after[len(self) - after < needed] - 1].min(initial=np.inf))

    @property
    def pair(self) -> np.ndarray:
        """One number for each row's (user, item) pair. Each anonymous row is a pair of its own."""
        return np.where(
            self.is_anonymous, -1 - np.arange(len(self)), self.user * len(self.items) + self.item
        )

    @cached_property
    def line(self) -> np.ndarray:
        """One number for all copies of a line. With no user and no time, nothing shows a copy."""
        who = np.where(self.is_anonymous & np.isnan(self.time), self.pair, self.user)
        keys = pd.DataFrame(dict(enumerate([who, self.item, self.query, self.time, self.event])))
        return keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()

    @cached_property
    def is_timed(self) -> bool:
        """Whether the times put the rows in any order. One date throughout does not."""
        return len(self) > 0 and bool(self.time.min() < self.time.max())

    @cached_property
    def has_positions(self) -> bool:
        """Whether the times are small whole numbers that start again for each user."""
        if self.dated or not self.is_timed or self.is_anonymous.all():
            return False
        named = ~self.is_anonymous
        firsts = pd.Series(self.time[named]).groupby(self.user[named]).min()
        small = (self.time % 1 == 0).all() and np.abs(self.time).max() < LAST_POSITION
        return bool(small and len(firsts) > 1 and firsts.quantile(0.75) == firsts.min())

    @cached_property
    def user_items(self) -> sp.csr_array:
        """Rows counted by user and item."""
        return count_pairs(self.user, self.item, (len(self.users), len(self.items)))

    @cached_property
    def query_counts(self) -> sp.csr_array:
        """Rows counted by query and item."""
        return count_pairs(self.query, self.item, (len(self.queries), len(self.items)))

    @cached_property
    def query_items(self) -> sp.csr_array:
        """The rows' relative weights, summed by query and item."""
        return count_pairs(self.query, self.item, self.query_counts.shape, self.relative_weight)

    def query_uses(self) -> list[tuple[str, int]]:
        """Return each query with its number of rows."""
        uses = np.bincount(self.query, minlength=len(self.queries)).tolist()
        return list(zip(self.queries, uses, strict=True))[1:]

    @cached_property
    def popularity(self) -> np.ndarray:
        """Each item's number of people, each by the mean weight of their rows for it."""
        _, pair, sizes = np.unique(self.pair, return_inverse=True, return_counts=True)
        shares = self.relative_weight / sizes[pair]
        return np.bincount(self.item, shares, len(self.items)).astype(np.float32)

    @cached_property
    def relative_weight(self) -> np.ndarray:
        return self.relative(self.weight)

    def relative(self, weights: np.ndarray) -> np.ndarray:
        """Cap weights at what is usual here, and divide by the mean so that units do not matter."""
        cap, mean = self._weight_scale
        return np.minimum(weights, cap, dtype=np.float64) / mean

    @cached_property
    def _weight_scale(self) -> tuple[float, float]:
        given = self.weight[self.weight > 0]
        if not len(given):
            return 0.0, 1.0
        cap = HEAVIEST * float(np.median(given))
        if given.max() > cap:
            cap = max(cap, self.usual_most(self.weight))
        return cap, float(np.minimum(self.weight, cap, dtype=np.float64).mean())
