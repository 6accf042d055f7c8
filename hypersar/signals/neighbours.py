"""Items that go with those of the history: by item-kNN, by transitions, and by EASE."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import MIN_PEOPLE, Log
from hypersar.data.timeline import Timeline
from hypersar.signals.base import Signal, Sources
from hypersar.signals.batch import LONGEST_HISTORY, RECENT_BASKETS, Batch, Context
from hypersar.signals.candidates import Hits
from hypersar.signals.estimates import MEDIUM_LAG, decay
from hypersar.signals.feature import Feature
from hypersar.util.cores import in_threads
from hypersar.util.ease import ITEMS_AT_ONCE, ease_scores, solve_ease
from hypersar.util.sparse import count_pairs, one_hot, scale_rows
from hypersar.util.sparse_rows import as_csr, csr_of_top, top_of_product
from hypersar.util.top import PADDING, top_k, top_of_rows

NEIGHBOURS_EACH, EASE_RIDGE = 100, 150.0
# EASE inverts a dense matrix of the users or of the items, whichever are fewer.
EASE_SIDE, EASE_ITEMS = 5_000, 50_000

HISTORY_LENGTH = Feature("history length", "log of the number of items in the history")
KNN = Feature("item-kNN", "cosine over people with the history", prior_alone=4, retrieves=True)
RECENT_KNN = Feature("item-kNN, recent", "the same, with the recent baskets")
EASE = Feature("EASE", "EASE's weights from the history", retrieves=True)
RECENT_EASE = Feature("EASE, recent", "the same, from the recent baskets")
FOLLOWS = Feature("follows recent", "transitions from the recent baskets", retrieves=True)
PRECEDES = Feature("precedes recent", "transitions to the recent baskets")
FOLLOWS_LAST = Feature(
    "follows last",
    "transitions from the last basket",
    reason="Often chosen next",
    reason_above=0.15,
)
PRECEDES_LAST = Feature("precedes last", "transitions to the last basket")


@dataclass
class Neighbours(Signal):
    """Item-by-item matrices, each with the NEIGHBOURS_EACH greatest entries of every row.

    `users` has each item's number of users.
    """

    tag = "neighbours"
    features = (
        *(HISTORY_LENGTH, KNN, RECENT_KNN, EASE, RECENT_EASE),
        *(FOLLOWS, PRECEDES, FOLLOWS_LAST, PRECEDES_LAST),
    )
    knn: sp.csr_array
    ease: sp.csr_array | None
    follows: sp.csr_array | None
    precedes: sp.csr_array | None
    users: np.ndarray

    @classmethod
    def fit(cls, sources: Sources) -> "Neighbours | None":
        log, timeline = sources.baskets
        if np.diff(timeline.starts).max(initial=0) < 2:
            return None
        chosen = user_items(log, latest_rows(log, timeline))
        ease = _ease(chosen.sign(), is_needed=EASE.name in sources.needed)
        follows, precedes = _transitions(log, timeline) if timeline.basket.any() else (None, None)
        return cls(item_knn(chosen, chosen), ease, follows, precedes, chosen.sign().sum(axis=0))

    def retrieve(self, batch: Batch) -> Hits:
        products = {KNN: (batch.overall, self.knn), EASE: (batch.overall, self.ease)}
        if self.follows is not None:
            products |= {
                RECENT_KNN: (batch.recent, self.knn),
                RECENT_EASE: (batch.recent, self.ease),
                FOLLOWS: (batch.recent, self.follows),
                PRECEDES: (batch.recent, self.precedes),
                FOLLOWS_LAST: (batch.last, self.follows),
                PRECEDES_LAST: (batch.last, self.precedes),
            }
        return {
            feature: history @ matrix
            for feature, (history, matrix) in products.items()
            if matrix is not None
        }

    def compute(self, batch: Batch, items: np.ndarray) -> dict[Feature, np.ndarray]:
        return {HISTORY_LENGTH: np.log1p(batch.chosen.sizes)[:, None]}

    def reason(self, feature: Feature, context: Context, item: int, titles: np.ndarray) -> str:
        """Give the reason only if several users have had this item, and one of the last basket."""
        last = context.history.items[context.history.lag == 0]
        is_often = min(self.users[item], self.users[last].max(initial=0)) >= MIN_PEOPLE
        return feature.reason if is_often else ""


def latest_rows(log: Log, timeline: Timeline) -> np.ndarray:
    """Return each user's latest rows, as one with n items makes n² pairs."""
    from_end = timeline.starts[log.user[timeline.rows] + 1] - np.arange(len(timeline.rows))
    return timeline.rows[from_end <= 2 * LONGEST_HISTORY]


def user_items(log: Log, rows: np.ndarray) -> sp.csr_array:
    """Return users by items, with the roots of some rows' summed weights."""
    shape = len(log.users), len(log.items)
    return count_pairs(log.user[rows], log.item[rows], shape, log.relative_weight[rows]).sqrt()


def item_knn(sources: sp.csr_array, targets: sp.csr_array) -> sp.csr_array:
    """Return the cosines of two matrices' columns. A row with many items says less of each pair."""
    left, right = (sp.diags_array((one.sum(axis=0) + 1) ** -0.5) for one in (sources, targets))
    return top_of_product((sources @ left).T, scale_rows(targets, 0.5) @ right, NEIGHBOURS_EACH)


def _transitions(log: Log, timeline: Timeline) -> tuple[sp.csr_array, sp.csr_array]:
    """Cosines between the baskets that have an item, and those after them or before."""
    opens, basket = np.unique(timeline.opens, return_inverse=True)
    rows, count = timeline.rows, len(opens)
    weights = np.sqrt(log.relative_weight[rows] / timeline.size)
    baskets = count_pairs(basket, log.item[rows], (count, len(log.items)), weights)
    later = sp.csr_array((count, count), dtype=np.float32)
    for apart in range(1, RECENT_BASKETS):
        second = np.flatnonzero(timeline.basket[opens] >= apart)
        later += decay(apart - 1, MEDIUM_LAG) * count_pairs(second - apart, second, (count, count))
    baskets = baskets @ sp.diags_array((baskets.sum(axis=0) + 1) ** -0.5)
    follows, precedes = (
        top_of_product(baskets.T, way @ baskets, NEIGHBOURS_EACH) for way in (later, later.T)
    )
    return follows, precedes


def _ease(seen: sp.csr_array, is_needed: bool) -> sp.csr_array | None:
    """Return EASE's greatest weights, or None for a log that is too large.

    One that has outgrown the limits since its reranker was trained is cut to its most active users
    or its most chosen items.
    """
    people, x = seen.sum(axis=0), seen[np.diff(seen.indptr) > 1]
    used = np.flatnonzero(people)
    is_large = min(x.shape[0], len(used)) > EASE_SIDE or len(used) > EASE_ITEMS
    if min(x.shape[0], len(used)) < 2 or (is_large and not is_needed):
        return None
    by_users = x.shape[0] < len(used)
    if is_large:
        used = np.sort(used[top_k(people[used], EASE_ITEMS if by_users else EASE_SIDE)])
        x = x[top_k(np.diff(x.indptr), EASE_SIDE)] if by_users else x
    x, each = x[:, used], sp.eye_array(len(used), dtype=np.float32, format="csr")
    solved = solve_ease(x, EASE_RIDGE)

    def greatest(first: int) -> sp.csr_array:
        weights = ease_scores(each[first : first + ITEMS_AT_ONCE], x, *solved)
        np.fill_diagonal(weights[:, first:], 0)
        best = top_of_rows(weights, NEIGHBOURS_EACH)
        values = np.take_along_axis(weights, best, axis=1)
        return csr_of_top(np.where(values > 0, used[best], PADDING), values, seen.shape[1])

    parts = list(in_threads(greatest, range(0, len(used), ITEMS_AT_ONCE)))
    return as_csr(one_hot(used, seen.shape[1]).T @ sp.vstack(parts))
