"""Score a model on rows that it does not hold: frozen or updated, alone or against another."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hypersar.api.gate import FEWEST_PEOPLE, FEWEST_REWOUND_PEOPLE, judge, rewound
from hypersar.api.more_rows import frame_for, new_rows, read_more, spelt_for
from hypersar.api.update import with_read_rows, without_items
from hypersar.data.log import Log
from hypersar.data.readers.frames import Source
from hypersar.data.readers.rows import Rows
from hypersar.evaluation.held_out import in_order
from hypersar.evaluation.metrics import summarise
from hypersar.evaluation.replay import Replay
from hypersar.ranking.ranker import Ranker
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)
MOST_UPDATES = 1000
# Each model's ranked rows and the items that they were shown, and facts about the replay.
Replayed = tuple[list[tuple[pd.DataFrame, np.ndarray]], dict[str, int]]


def evaluate_later(
    ranker: Ranker, source: Source, against: Ranker | None, update_every: object = None
) -> dict[str, Any]:
    """Return the metrics on later rows, and with another model the gate's verdict."""
    rankers = [ranker] if against is None else _with_same_items(ranker, against)
    results, facts = replay_later(rankers, source, update_every)
    summary = summarise(*results[0], int(rankers[0].catalogue.listed.sum())) | facts
    if against is None:
        return summary
    test = judge(results[0][0], results[1][0])
    summary |= {"against": test, "is_worse": test["is_worse"]}
    can_rewind = len(against.log) > 0 and ranker.log.dated == against.log.dated
    if test["people"] >= FEWEST_PEOPLE or not can_rewind:
        return summary
    models, latest = rewound(*rankers)
    new, live, counts = (ranks for ranks, _ in _replay(models, latest, None)[0])
    others = {"against": live, "against_counts": counts}
    tests = {name: judge(new, other, FEWEST_REWOUND_PEOPLE) for name, other in others.items()}
    # The live model's weights may have seen these rows, and counts may beat this kind of model.
    is_worse = all(one["is_worse"] for one in tests.values())
    return summary | {"latest_rows": tests, "is_worse": is_worse}


def _with_same_items(first: Ranker, second: Ranker) -> list[Ranker]:
    """Withdraw from each model the items that the other has withdrawn."""
    gone = [name for one in (first, second) for name in one.items.names[~one.catalogue.listed]]
    return [without_items(first, gone), without_items(second, gone)]


def replay_later(rankers: list[Ranker], source: Source, update_every: object) -> Replayed:
    """Return each model's ranked rows with what they were shown, and what to say of the replay.

    A row that any model holds is scored for none, and the others take it in by an update. Rows
    are read as the first model's log was, and only types that are every model's target are scored.
    """
    rows = read_more(rankers[0], source)
    for other in rankers[1:]:
        rows.leave_out(other.histories.forgotten)
    if rows.frame.empty and len(rankers) == 1:
        raise HypersarError("There are no rows to evaluate.")
    return _replay(rankers, rows, None if rows.frame.empty else update_every)


def _replay(rankers: list[Ranker], rows: Rows, update_every: object) -> Replayed:
    first, own_rows = rankers[0], [spelt_for(one, rows) for one in rankers]
    ends = np.array([np.inf]) if update_every is None else _period_ends(first, rows, update_every)
    lacked = [new_rows(one, own)[0] for one, own in zip(rankers, own_rows, strict=True)]
    is_new, facts, results = np.logical_and.reduce(lacked), {}, []
    if held := int((~is_new).sum()):
        facts["held_rows"] = held
        logger.warning("Left out %d of these %d rows: a model holds them.", held, len(is_new))
    are_targets = [_in_ids_of(one, rows, slice(None)).is_target for one in rankers]
    scored = np.logical_and.reduce([is_new, *are_targets])
    for one, own, lacks in zip(rankers, own_rows, lacked, strict=True):
        if (lacks & ~is_new).any():
            one = with_read_rows(one, Rows(own.frame[~is_new], own.dated))
        described, shown = zip(*_replayed(one, own, is_new, scored, ends), strict=True)
        # Each period numbers its requests from 0.
        apart = (
            part.assign(request=part["request"] + n * len(scored))
            for n, part in enumerate(described)
        )
        results.append((pd.concat(apart, ignore_index=True), np.concatenate(shown)))
    return results, facts | ({} if update_every is None else {"updates": len(ends) - 1})


def _in_ids_of(ranker: Ranker, rows: Rows, some: np.ndarray | slice) -> Log:
    ids_alone = replace(ranker.log.take(np.arange(0)), dated=rows.dated)
    return ids_alone.extended(frame_for(ranker, rows)[some])


def _replayed(
    ranker: Ranker, rows: Rows, is_new: np.ndarray, scored: np.ndarray, ends: np.ndarray
) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Score each period's rows, and then update the model with them."""
    time = rows.frame["time"].to_numpy() if len(ends) > 1 else np.zeros(len(is_new))
    period = ends.searchsorted(time, "right")
    for number, end in enumerate(ends):
        own = (period == number) & is_new
        replay = Replay(_in_ids_of(ranker, rows, own), scored[own])
        yield in_order(ranker, replay, [replay.rank(ranker, np.arange(len(replay)))])
        if number + 1 < len(ends):
            rejected = rows.rejected[rows.rejected["time"] < end]
            so_far = replace(rows, frame=rows.frame[period == number], rejected=rejected)
            ranker = with_read_rows(ranker, so_far)


def _period_ends(ranker: Ranker, rows: Rows, every: Any) -> np.ndarray:
    """Return the ends of the periods that have rows. Days end at midnight, UTC."""
    try:
        # pandas is giving up "d" for "D". It takes a bare number for nanoseconds, which is refused.
        length = re.sub(r"d\b", "D", every) if isinstance(every, str) else every
        seconds = pd.Timedelta(length).total_seconds()
    except (TypeError, ValueError):
        seconds = np.nan
    if not seconds >= 1:
        raise HypersarError(f"Cannot update every {every!r}. Give a time, such as 1d, 6h or 30min.")
    if not (rows.dated and (ranker.log.dated or not len(ranker.log))):
        raise HypersarError("To update at intervals, the model's log and these rows need dates.")
    ends = (np.unique(rows.frame["time"] // seconds) + 1) * seconds
    if len(ends) > MOST_UPDATES:
        raise HypersarError(
            f"That is {len(ends):,} updates, and the limit is {MOST_UPDATES:,}. Give a longer "
            "time, or fewer rows."
        )
    return ends
