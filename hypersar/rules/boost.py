"""A boost multiplies the odds of its items, wherever in the ranking they are. Under 1 it buries.

Its logarithm is added to their scores, so several that hold for one item multiply.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hypersar.rules.listing import Entries, Listing, Relevance
from hypersar.util.top import EXCLUDED


class Boosted(NamedTuple):
    """A mark for each item whose odds are multiplied `by` a factor."""

    marks: np.ndarray
    by: float


def by_score(relevance: Relevance, boosts: Sequence[Boosted]) -> Listing:
    """List items by their scores, with any boosts.

    No item outside the front can score over the ceiling plus its boosts. So the front's items above
    that are in their places, and otherwise only those others are scored that could pass them.
    """
    steps = [relevance.unit * math.log(boost.by) for boost in boosts]

    def lifts(items: np.ndarray) -> np.ndarray:
        each = (step * boost.marks[items] for step, boost in zip(steps, boosts, strict=True))
        return sum(each, np.zeros(len(items)))

    front, ceiling = relevance.front, float(relevance.ceiling)
    if boosts:
        front = Entries(front.items, front.scores + lifts(front.items)).best_first()
    out_of_reach = ceiling + sum(step for step in steps if step > 0)

    def listing(among: np.ndarray, count: int) -> Entries:
        known = front[np.flatnonzero(among[front.items])[:count]]
        if len(settled := known[known.scores >= out_of_reach]):
            return settled
        left, bar = among.copy(), known.scores[-1] if len(known) else EXCLUDED
        left[front.items] = False
        own = lifts(items := np.flatnonzero(left))
        if not (could_pass := ceiling + own > bar).any():
            return known
        others = relevance.others(items[could_pass], own[could_pass], count)
        return Entries.joined([known, others[others.scores > bar]]).best_first()[:count]

    return listing
