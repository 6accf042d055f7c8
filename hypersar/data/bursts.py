"""Bursts of anonymous rows, which may all come from one visitor or one robot.

Rows with no user cannot be counted by person. So they are counted by the hour: an item's anonymous
rows count in full at a rate that several hours have reached, and a lone burst counts as about one.
"""

import numpy as np
import pandas as pd

from hypersar.data.log import HOUR, Log
from hypersar.util.compiled import compiled

# An hour's visitors count up to MARGIN times the number that USUAL_HOURS hours have reached.
MARGIN, USUAL_HOURS = 2, 10
# In a short log, an "hour" is this share of its span. With fewer distinct times, none is a burst.
SPAN_SHARE, FEWEST_TIMES = 0.01, 30


def is_in_burst(log: Log) -> np.ndarray:
    """Return a mask of the anonymous rows that exceed their item's usual hourly rate.

    The rate is taken for each item, event type and query, and then for all queries together.
    """
    surplus = np.zeros(len(log), bool)
    if not log.dated or (log.owner >= 0).all() or len(pd.unique(log.time)) < FEWEST_TIMES:
        return surplus
    window = min(HOUR, SPAN_SHARE * np.ptp(log.time))
    by_item = log.item * len(log.events.is_target) + log.event
    by_query = by_item * len(log.queries) + log.spelling[log.query]
    for group in (by_query, by_item):
        rows = np.flatnonzero((log.owner < 0) & ~surplus)
        rows = rows[np.lexsort((log.time[rows], group[rows]))]
        # A guest's rows for one item are one visitor's, and stay or go together.
        visitor = pd.factorize(pd.factorize(group[rows])[0] * 2**32 + log.person[rows])[0]
        firsts = rows[np.unique(visitor, return_index=True)[1]]
        surplus[rows] = _over_usual_rate(group[firsts], log.time[firsts], window)[visitor]
    return surplus


@compiled()
def _over_usual_rate(group: np.ndarray, time: np.ndarray, window: float) -> np.ndarray:
    """Return a mask of the entries past their window's cap. They are sorted by group and time."""
    position = np.zeros(len(group), np.int64)
    is_over = np.zeros(len(group), np.bool_)
    start = 0
    while start < len(group):
        end, opened = start, start
        sizes = [0]
        while end < len(group) and group[end] == group[start]:
            if time[end] - time[opened] >= window:
                opened = end
                sizes.append(0)
            position[end] = end - opened
            sizes[-1] += 1
            end += 1
        sizes.sort()
        cap = MARGIN * sizes[-USUAL_HOURS] if len(sizes) >= USUAL_HOURS else 1
        is_over[start:end] = position[start:end] >= cap
        start = end
    return is_over
