"""One request's items in some order, worked out only as far as they are asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from hypersar.util.top import EXCLUDED, top_k


@dataclass(frozen=True)
class Entries:
    """Some `items` in order, with their `scores`."""

    items: np.ndarray
    scores: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Entries"]) -> "Entries":
        parts = [cls(np.zeros(0, np.int64), np.zeros(0, np.float32)), *parts]
        return cls(*map(np.concatenate, zip(*((p.items, p.scores) for p in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, some: slice | np.ndarray) -> "Entries":
        return Entries(self.items[some], self.scores[some])

    def best_first(self) -> "Entries":
        return self[np.argsort(-self.scores, kind="stable")]


# Given a mark for each item and a count, it returns the first of the marked items: no more than
# the count, as many as it has at hand, and none only if none is marked.
Listing = Callable[[np.ndarray, int], Entries]


def first(listing: Listing, among: np.ndarray, count: int) -> Entries:
    """Return the first `count` of the marked items, or all of them."""
    found = listing(among, count)
    while len(found) < count:
        left = among.copy()
        left[found.items] = False
        if not len(more := listing(left, count - len(found))):
            break
        found = Entries.joined([found, more])
    return found


@dataclass(frozen=True)
class Relevance:
    """The order of a request's items before its own rules.

    eligible: A mark for each item that may be shown.
    front: The best of those, which are known.
    of_others: Scores any other items, which costs more. They follow in that order, and each
        gets that score less the `lowering`, but no more than the `ceiling`.
    unit: What one log odds comes to in these scores.
    """

    eligible: np.ndarray
    front: Entries
    of_others: Callable[[np.ndarray], np.ndarray]
    ceiling: float
    lowering: float = 0.0
    unit: float = 1.0

    @classmethod
    def of_scores(cls, scores: np.ndarray, depth: int, unit: float = 1.0) -> "Relevance":
        """`scores` has every item's, and EXCLUDED for those that may not be shown."""
        front = Entries(best := top_k(scores, depth), scores[best])
        return cls(scores > EXCLUDED, front, scores.take, front.scores.min(initial=np.inf), 0, unit)

    def others(self, items: np.ndarray, lifts: np.ndarray, count: int) -> Entries:
        """Return the best `count` of some items that are not in front, with `lifts` added."""
        raw = self.of_others(items)
        scores = np.minimum(raw - self.lowering, self.ceiling) + lifts
        if count < len(items):
            kept = scores >= np.partition(scores, -count)[-count]
            items, raw, scores = items[kept], raw[kept], scores[kept]
        return Entries(items, scores)[np.lexsort((-raw, -scores))[:count]]
