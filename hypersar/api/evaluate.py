"""Score a model on rows that it does not hold: frozen or updated, alone or against another."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hypersar.api.more_rows import frame_for, new_rows, read_more
from hypersar.api.update import with_read_rows
from hypersar.data.log import Log
from hypersar.data.readers.frames import Source
from hypersar.data.readers.rows import Rows
from hypersar.evaluation.held_out import compare, in_order
from hypersar.evaluation.metrics import summarise
from hypersar.evaluation.replay import Replay
from hypersar.ranking.ranker import Ranker
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)
MOST_UPDATES = 1000


def evaluate_later(
    ranker: Ranker, source: Source, against: Ranker | None, update_every: object = None
) -> dict[str, Any]:
    rankers = [ranker] if against is None else [ranker, against]
    results, facts = replay_later(rankers, source, update_every)
    summary = summarise(*results[0], int(ranker.catalogue.listed.sum())) | facts
    if against is not None:
        summary["against"] = compare(results[0][0], results[1][0])
    return summary


def replay_later(
    rankers: list[Ranker], source: Source, update_every: object
) -> tuple[list[tuple[pd.DataFrame, np.ndarray]], dict[str, int]]:
    """Return each model's ranked rows with what they were shown, and what to say of the replay.

    A row that any model holds is scored for none, and is history for all. They are read as the
    first model's log was, and only types that are every model's target are scored.
    """
    first, rows = rankers[0], read_more(rankers[0], source)
    for other in rankers[1:]:
        rows.leave_out(other.histories.forgotten)
    if rows.frame.empty:
        raise HypersarError("There are no rows to evaluate.")
    ends = np.array([np.inf]) if update_every is None else _period_ends(first, rows, update_every)
    lacked = [new_rows(one, rows)[0] for one in rankers]
    scored, facts, results = np.logical_and.reduce(lacked), {}, []
    if held := int((~scored).sum()):
        facts["held_rows"] = held
        logger.warning("Left out %d of these %d rows: a model holds them.", held, len(scored))
    for one in rankers:
        scored &= _in_ids_of(one, rows, slice(None)).is_target
    for one, is_new in zip(rankers, lacked, strict=True):
        described, shown = zip(*_replayed(one, rows, is_new, scored, ends), strict=True)
        # Each period numbers its requests from 0.
        apart = (
            own.assign(request=own["request"] + n * len(scored)) for n, own in enumerate(described)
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
