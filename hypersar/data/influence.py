"""One person has bounded influence on what everyone else is shown.

Every row is stored, and is part of its person's history. Counts and training use only the rows
that `is_counted` keeps.
"""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from hypersar.data.bursts import is_in_burst
from hypersar.data.log import DAY, MIN_PEOPLE, Log

# A person's rows count up to this many times the most that is usual, and always up to the floors.
MARGIN, ROWS_FOR_AN_ITEM, ROWS_IN_ALL = 2, 5, 50
AHEAD_DAYS = 30


def is_counted(log: Log, with_bursts: bool = False) -> np.ndarray:
    """Return a mask of the rows that may affect other people's rankings.

    It leaves out rows that are dated ahead, the older rows of anyone who has far too many, and
    bursts of anonymous rows.
    """
    kept = ~is_ahead(log)
    for group, floor in ((log.pair, ROWS_FOR_AN_ITEM), (log.person, ROWS_IN_ALL)):
        rows, sizes = np.flatnonzero(kept), np.zeros(len(log))
        number = pd.factorize(group[rows])[0]
        sizes[rows] = np.bincount(number)[number]
        most = max(floor, MARGIN * log.usual_most(sizes))
        crowded = np.flatnonzero(sizes > most)
        crowded = crowded[np.argsort(log.time[crowded], kind="stable")]
        later = pd.Series(crowded).groupby(group[crowded]).cumcount(ascending=False)
        kept[crowded[later >= most]] = False
    return kept if with_bursts else kept & ~is_in_burst(log)


def is_ahead(log: Log) -> np.ndarray:
    """Return a mask of the rows whose dates are not to be believed.

    Those are the rows of one or two people that follow a long silence of everyone, and any few
    rows after a silence that lie in the future.
    """
    if not log.dated:
        return np.zeros(len(log), bool)
    times = np.unique(log.time[log.time >= log.usual_most(log.time, MIN_PEOPLE)])
    ahead = log.time >= times[1:][np.diff(times) > AHEAD_DAYS * DAY].min(initial=np.inf)
    if (is_future := log.time > time.time() + DAY).any():
        ahead |= is_future & (log.time > log.busy_until)
    return ahead


def votes(log: Log) -> Log:
    """Keep one row for each person, item and query: the latest, with the greatest weight."""
    pair = np.where(log.owner >= 0, log.owner * len(log.items) + log.item, log.pair)
    vote = pd.factorize(pd.factorize(pair)[0] * len(log.queries) + log.spelling[log.query])[0]
    user = np.where(log.owner >= 0, log.owner, log.user)
    if vote.max(initial=-1) + 1 == len(log) and np.array_equal(user, log.user):
        return log
    order = np.argsort(log.time, kind="stable")
    latest = np.sort(order[~pd.Series(vote[order]).duplicated(keep="last")])
    heaviest = pd.Series(log.weight).groupby(vote).max().to_numpy()
    return replace(log.take(latest), user=user[latest], weight=heaviest[vote[latest]])


def describe_bounds(log: Log, among: np.ndarray | bool = True) -> list[str]:
    """Say which rows are set aside, of those in a mask. No id is named, as messages get logged."""
    ahead, found = is_ahead(log) & among, []
    if ahead.any():
        first = np.datetime64(int(log.time[ahead].min()), "s").astype("M8[D]")
        found.append(
            f"Set aside {ahead.sum():,} rows dated far ahead of everyone else's "
            f"(from {first}). They count once more people have rows that late."
        )
    if (surplus := ~is_counted(log, with_bursts=True) & ~ahead & among).any():
        found.append(
            f"Set aside {surplus.sum():,} rows of {len(np.unique(log.user[surplus])):,} users who "
            "have far more than anyone else. They stay in those users' own histories."
        )
    if (bursts := is_in_burst(log) & ~surplus & ~ahead & among).any():
        found.append(
            f"Set aside {bursts.sum():,} rows with no user that came far faster than is usual for "
            "their items. They count once that rate has lasted."
        )
    return found
