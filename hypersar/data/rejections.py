"""Rejections: the low ratings and negative events that keep an item from a user.

They are a frame of `user`, `item` and `time`, by the ids as text. The time is NaN if it is unknown.
"""

import numpy as np
import pandas as pd

from hypersar.data.log import Log

PAIR = ["user", "item"]


def no_rejections() -> pd.DataFrame:
    return pd.DataFrame({"user": pd.Series(dtype=str), "item": pd.Series(dtype=str), "time": []})


def standing(rejected: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Return each pair's latest rejection, unless the pair has a later target event."""
    if not len(rejected):
        return rejected
    latest = rejected.groupby(PAIR, sort=False, as_index=False)["time"].max()
    user, item = log.users.numbers(latest["user"]), log.items.numbers(latest["item"])
    is_chosen = log.is_target & ~log.is_anonymous
    last_chosen = pd.Series(log.time[is_chosen]).groupby(log.pair[is_chosen]).max()
    pair = np.where((user >= 0) & (item >= 0), user * len(log.items) + item, -1)
    return latest[~(last_chosen.reindex(pair).to_numpy() > latest["time"])]


def without_overruled(rejected: pd.DataFrame, chosen: pd.DataFrame) -> pd.DataFrame:
    """Drop the rejections that have no time, and whose pairs a later file has `chosen`."""
    is_chosen = pd.MultiIndex.from_frame(rejected[PAIR]).isin(
        pd.MultiIndex.from_frame(chosen[PAIR])
    )
    return rejected[~(is_chosen & rejected["time"].isna())]
