"""The ways to hold rows out. docs/data.md says when each is right."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from hypersar.data.influence import is_counted
from hypersar.data.log import Log
from hypersar.data.timeline import Timeline
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

TRAIN, VALID, TEST = 0, 1, 2
PARTS = {"train": TRAIN, "valid": VALID, "test": TEST}
HELD_OUT_SHARE = 0.1
# The least shares of train, valid and test with which `auto` takes a rule.
ENOUGH = {"last": (0, 0, 1e-9), "time": (0.3, 0.01, 0.01), "pair": (0, 0.1, 0.1)}


def split_log(
    log: Log, settings: DataSettings, column: pd.Series | None = None
) -> tuple[np.ndarray, str]:
    """Return each row's part, and the rule that gave it. `column` is the log's `split` column.

    A cut in time is placed among the rows that count, so that one person's flood cannot move it.
    """
    counts = np.ones(len(log), bool) if settings.every_row else is_counted(log, settings.bursts)
    rule, seed = settings.split, settings.seed
    if rule == "column" or (rule == "auto" and names_parts(column)):
        return _by_column(log, seed, counts, column), "column"
    if rule == "auto":
        return _by_best_rule(log, seed, counts)
    if rule not in RULES:
        known = ", ".join(["auto", "column", *RULES])
        raise HypersarError(f"Bad setting: data.split must be one of {known}, not {rule!r}.")
    if rule in ("last", "time", "user-time") and not log.targets.is_timed:
        raise HypersarError(f"data.split={rule} needs a time column with more than one value.")
    return _by_rule(rule, log, seed, counts), rule


def names_parts(column: pd.Series | None) -> bool:
    return column is not None and bool(column.str.lower().isin(PARTS).all())


def _by_rule(rule: str, log: Log, seed: int, counts: np.ndarray) -> np.ndarray:
    """The rule splits the rows of the target types, and the others follow them."""
    part, is_target = np.full(len(log), TRAIN), log.is_target
    if rule == "time":
        part[is_target] = by_time(log.targets, seed, counts[is_target])
        return _followed(log, part, np.zeros(len(log), int))
    part[is_target] = RULES[rule](log.targets, seed)
    return _followed(log, part, log.pair if rule in ("pair", "row") else log.person)


def _followed(log: Log, part: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Hold out each row of another type that is no earlier than a held-out target of its group.

    A view before a purchase is evidence, and one after it would be a leak.
    """
    is_target = log.is_target
    for later in (VALID, TEST) if log.is_timed and not is_target.all() else ():
        held_out = pd.Series(np.where(is_target & (part >= later), log.time, np.inf))
        follows = log.time >= held_out.groupby(group).transform("min").to_numpy()
        part = np.where(follows & ~is_target, np.maximum(part, later), part)
    return part


def _by_best_rule(log: Log, seed: int, counts: np.ndarray) -> tuple[np.ndarray, str]:
    usual, scored = log if counts.all() else log.take(counts), counts & log.is_target
    by_times = ["last" if usual.has_positions else "time"] if usual.targets.is_timed else []
    for rule in [*by_times, "pair"] if scored.any() else []:
        part = _by_rule(rule, log, seed, counts)
        if (np.bincount(part[scored], minlength=3) / scored.sum() >= ENOUGH[rule]).all():
            return part, rule
    return _by_rule("row", log, seed, counts), "row"


def _by_column(log: Log, seed: int, counts: np.ndarray, column: pd.Series | None) -> np.ndarray:
    """Where the column names no valid rows, some of its train rows become them."""
    if column is None:
        raise HypersarError("data.split=column, but the log has no split column.")
    given = column.str.lower().map(PARTS)
    if given.isna().any():
        odd = column[given.isna()].iloc[0]
        raise HypersarError(f"The split column has {odd!r}. It may hold {', '.join(PARTS)}.")
    part = _followed(log, given.to_numpy(np.int64, copy=True), log.pair)
    if not (part[log.is_target] == VALID).any():
        train = np.flatnonzero(part == TRAIN)
        part[train[_by_best_rule(log.take(train), seed, counts[train])[0] == TEST]] = VALID
    return part


def by_last(log: Log, seed: int) -> np.ndarray:
    """Hold out each user's last two baskets, but never their first."""
    timeline, part = Timeline.of(log), np.full(len(log), TRAIN)
    part[timeline.rows] = np.where(timeline.basket > 0, (TEST - timeline.lag).clip(TRAIN), TRAIN)
    return part


def by_time(log: Log, seed: int, counts: np.ndarray | None = None) -> np.ndarray:
    """Cut between the moments that are nearest to a tenth and a fifth from the end."""
    moment = np.unique(log.time, return_inverse=True)[1]
    sizes = np.bincount(moment, counts)
    from_here = sizes[::-1].cumsum()[::-1] / sizes.sum()
    test = 1 + np.abs(from_here[1:] - HELD_OUT_SHARE).argmin()
    gaps = np.abs(from_here[1:test] - from_here[test] - HELD_OUT_SHARE)
    valid = 1 + gaps.argmin() if len(gaps) else test
    return np.select([moment >= test, moment >= valid], [TEST, VALID], TRAIN)


def by_pair(log: Log, seed: int) -> np.ndarray:
    """Shuffle each user's distinct items. All rows of a (user, item) pair go together."""
    _, first, pair = np.unique(log.pair, return_index=True, return_inverse=True)
    return _last_fifths(log.user[first], np.random.default_rng(seed).random(len(first)))[pair]


def by_row(log: Log, seed: int) -> np.ndarray:
    """Draw rows at random. One person's rows for one item go together."""
    _, first, pair = np.unique(log.pair, return_index=True, return_inverse=True)
    place = np.random.default_rng(seed).permutation(len(first))[pair]
    count = min(int(np.ceil(HELD_OUT_SHARE * len(first))), len(first) // 3)
    return np.select([place < count, place < 2 * count], [TEST, VALID], TRAIN)


def by_user_time(log: Log, seed: int) -> np.ndarray:
    """Hold out each user's latest lines. Those of the same moment keep the log's order."""
    first = np.unique(log.line, return_index=True)[1]
    return _last_fifths(log.user[first], log.time[first])[log.line]


def as_published(log: Log, seed: int) -> np.ndarray:
    """The HyperSaR paper's rules to the letter, by which copies of a line count apart."""
    return by_pair(log, seed) if np.isnan(log.time).all() else _last_fifths(log.user, log.time)


def _last_fifths(user: np.ndarray, key: np.ndarray) -> np.ndarray:
    """Anonymous rows count as one more user's."""
    group = user + 1
    order, counts = np.lexsort((key, group)), np.bincount(group)
    from_end = np.empty(len(group), np.int64)
    from_end[order] = counts.cumsum()[group[order]] - 1 - np.arange(len(group))
    fifth = (counts // 5)[group]
    return np.select([from_end < fifth, from_end < 2 * fifth], [TEST, VALID], TRAIN)


RULES: dict[str, Callable[[Log, int], np.ndarray]] = {
    "last": by_last,
    "time": by_time,
    "pair": by_pair,
    "row": by_row,
    "user-time": by_user_time,
    "published": as_published,
}
