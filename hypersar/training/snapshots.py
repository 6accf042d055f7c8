"""The ranker as it would have stood at several times during valid.

With one set of counts, the reranker would learn which items happened to be rising then. With
several, it learns what a trend is worth. Each row is asked twice: of a ranker that an update has
just brought up to date, and of one whose counts are those of some earlier time.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hypersar.data.log import Log
from hypersar.evaluation.replay import Replay
from hypersar.ranking.counting import refitted, with_cold_start, with_counts
from hypersar.ranking.ranker import Ranker
from hypersar.signals.history import NO_ITEMS

SNAPSHOTS = 8


class Snapshot(NamedTuple):
    """A ranker, the later `valid` rows that it is asked about, and their `share` of all asked."""

    ranker: Ranker
    valid: Replay
    share: float


def snapshots(ranker: Ranker, known: Log, is_valid: np.ndarray) -> Iterator[Snapshot]:
    """Yield them one at a time, as each holds its own counts. The first has the fitted ones."""
    valid, decaying = known.take(is_valid), [one.tag for one in ranker.signals if one.decays]
    follows_train = known.dated and valid.time.min() >= known.time[~is_valid].max()
    if not (follows_train and decaying):
        yield Snapshot(ranker, Replay(valid), 1.0)
        return
    cuts = np.unique(np.quantile(valid.time, np.arange(SNAPSHOTS) / SNAPSHOTS, method="lower"))
    moments, moment = np.unique(valid.time, return_inverse=True)
    latest = cuts.searchsorted(moments, "right") - 1
    any_earlier = np.random.default_rng(0).integers(latest + 1)
    for number, cut in enumerate(cuts):
        is_earlier = ~is_valid | (known.time < cut)
        earlier, stale, fresh = known.take(is_earlier), any_earlier == number, latest == number
        if (rows := stale[moment]).any():
            yield Snapshot(
                refitted(ranker, earlier, decaying), Replay(valid, rows), rows.mean() / 2
            )
        if number:
            updated, rows = _updated(ranker, earlier, ~is_valid[is_earlier]), fresh[moment]
            yield Snapshot(updated, Replay(valid.take(rows)), rows.mean() / 2)


def _updated(ranker: Ranker, log: Log, trained: np.ndarray) -> Ranker:
    stored = replace(ranker, histories=replace(ranker.histories, log=log, trained=trained))
    return with_counts(with_cold_start(stored, NO_ITEMS), ranker.index)
