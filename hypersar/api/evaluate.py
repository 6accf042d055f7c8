"""Score a model on rows that it does not hold, alone or against another."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from hypersar.api.more_rows import new_rows, read_more
from hypersar.data.readers.frames import Source
from hypersar.evaluation.held_out import compare, evaluate
from hypersar.evaluation.replay import Replay
from hypersar.ranking.ranker import Ranker
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)


def evaluate_later(ranker: Ranker, source: Source, against: Ranker | None) -> dict[str, Any]:
    """A row that either model holds is scored for neither, and is history for both."""
    rows, rankers = read_more(ranker, source), [ranker] if against is None else [ranker, against]
    if against is not None:
        rows.leave_out(against.histories.forgotten)
    if rows.frame.empty:
        raise HypersarError("There are no rows to evaluate.")
    lacked = [new_rows(one, rows)[0] for one in rankers]
    scored, results = np.logical_and.reduce(lacked), []
    if held := int((~scored).sum()):
        logger.warning("Left out %d of these %d rows: a model holds them.", held, len(scored))
    for one, is_new in zip(rankers, lacked, strict=True):
        ids_alone = replace(one.log.take(np.arange(0)), dated=rows.dated)
        results.append(
            evaluate(one, Replay(ids_alone.extended(rows.frame[is_new]), scored[is_new]))
        )
    summary = results[0][1] | ({"held_rows": held} if held else {})
    if against is not None:
        summary["against"] = compare(results[0][0], results[1][0])
    return summary
