"""The counts as they stood at several times during valid, as updates would have kept them.

With one set of counts, the reranker would learn which items happened to be rising then. With
several, it learns what a trend is worth. Each row is asked twice: of counts that an update has just
brought up to date, and of those of a model that was fitted some time before, and left.
"""

from collections.abc import Iterator

import numpy as np

from hypersar.data.log import Log
from hypersar.evaluation.replay import Replay
from hypersar.ranking.counting import refitted
from hypersar.ranking.ranker import Ranker

SNAPSHOTS = 8


def snapshots(ranker: Ranker, known: Log, is_valid: np.ndarray) -> Iterator[tuple[Ranker, Replay]]:
    """Yield rankers, each with the valid rows that it is asked about. All of those are later."""
    valid, decaying = known.take(is_valid), [one.tag for one in ranker.signals if one.decays]
    follows_train = known.dated and valid.time.min() >= known.time[~is_valid].max()
    if not (follows_train and decaying):
        yield ranker, Replay(valid)
        return
    cuts = np.unique(np.quantile(valid.time, np.arange(SNAPSHOTS) / SNAPSHOTS, method="lower"))
    moments, moment = np.unique(valid.time, return_inverse=True)
    latest = cuts.searchsorted(moments, "right") - 1
    any_earlier = np.random.default_rng(0).integers(latest + 1)
    for number, cut in enumerate(cuts):
        earlier, added = known.take(~is_valid | (known.time < cut)), valid.take(valid.time < cut)
        for since_fit, chosen in [(Log(), any_earlier), (added, latest)][: 2 if number else 1]:
            if (asked := chosen[moment] == number).any():
                yield refitted(ranker, earlier, decaying, since_fit), Replay(valid, asked)
