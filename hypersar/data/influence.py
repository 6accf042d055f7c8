"""One person has bounded influence on what everyone else is shown.

Every row is stored, and is part of its person's history. What is counted and trained on leaves
out the rows that `is_counted` does. Each anonymous row has to be taken for someone else's.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from hypersar.data.log import DAY, MIN_PEOPLE, Log

# A person's rows count up to this many times the most that is usual, and always up to the floors.
MARGIN, ROWS_FOR_AN_ITEM, ROWS_IN_ALL = 2, 5, 50
AHEAD_DAYS = 30
NOT_A_LETTER = re.compile(r"[\W_]+")


def is_counted(log: Log) -> np.ndarray:
    """Leave out rows that are dated ahead, and the older rows of anyone who has far too many."""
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
    return kept


def is_ahead(log: Log) -> np.ndarray:
    """Mark the rows of one or two people that follow a long silence of everyone."""
    if not log.dated:
        return np.zeros(len(log), bool)
    times = np.unique(log.time[log.time >= log.usual_most(log.time, MIN_PEOPLE)])
    return log.time >= times[1:][np.diff(times) > AHEAD_DAYS * DAY].min(initial=np.inf)


def votes(log: Log) -> Log:
    """Keep one row for each person, item and query: the latest, with the greatest weight."""
    spelling = pd.factorize(
        np.array([NOT_A_LETTER.sub("", text.casefold()) or text for text in log.queries], object)
    )[0]
    vote = pd.factorize(pd.factorize(log.pair)[0] * len(spelling) + spelling[log.query])[0]
    if vote.max(initial=-1) + 1 == len(log):
        return log
    order = np.argsort(log.time, kind="stable")
    latest = np.sort(order[~pd.Series(vote[order]).duplicated(keep="last")])
    heaviest = pd.Series(log.weight).groupby(vote).max().to_numpy()
    return replace(log.take(latest), weight=heaviest[vote[latest]])


def describe_bounds(log: Log, among: np.ndarray | bool = True) -> list[str]:
    """Say which rows are set aside, of those marked. No id is named, as messages get logged."""
    ahead, found = is_ahead(log) & among, []
    if ahead.any():
        first = np.datetime64(int(log.time[ahead].min()), "s").astype("M8[D]")
        found.append(
            f"Set aside {ahead.sum():,} rows dated over {AHEAD_DAYS} days ahead of everyone else's "
            f"(from {first}). They count once more people have rows that late."
        )
    if (surplus := ~is_counted(log) & ~ahead & among).any():
        found.append(
            f"Set aside {surplus.sum():,} rows of {len(np.unique(log.user[surplus])):,} users who "
            "have far more than anyone else. They stay in those users' own histories."
        )
    return found
