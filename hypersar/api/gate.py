"""The gate that a new model passes before it replaces the live one.

It normally compares the two on rows that neither holds. On a quiet night there are too few of
those, so both models are rewound, and are compared on the live model's own latest rows.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.events import NO_SESSION
from hypersar.data.log import Log
from hypersar.data.readers.rows import Rows
from hypersar.evaluation.held_out import COMPARED_BY, compare
from hypersar.evaluation.metrics import people_of, per_row
from hypersar.models.baselines import counts
from hypersar.ranking.counting import with_counts
from hypersar.ranking.ranker import Ranker
from hypersar.signals.signal_set import SignalSet

# Rewound models must lose two comparisons, so fewer people will do, as a small shop has no more.
FEWEST_PEOPLE, FEWEST_REWOUND_PEOPLE, SIGNIFICANCE = 30, 5, 0.005
# Two fits of one log differ a little, and enough rows would make any difference significant.
TOLERATED_LOSS = 0.05
REWOUND_SHARE, MOST_REWOUND_ROWS = 0.1, 20_000


def judge(new: pd.DataFrame, other: pd.DataFrame, fewest: int = FEWEST_PEOPLE) -> dict[str, Any]:
    """Compare two models' ranks of the same rows, and add the "people" and "is_worse"."""
    test, people = compare(new, other), len(np.unique(people_of(new)))
    is_worse = (
        people >= fewest
        and test["p"] < SIGNIFICANCE
        and test["difference"] < -TOLERATED_LOSS * per_row(COMPARED_BY, other["rank"].values).mean()
    )
    return test | {"people": people, "is_worse": bool(is_worse)}


def rewound(new: Ranker, live: Ranker) -> tuple[list[Ranker], Rows]:
    """Return the new model, the live one and plain counts without some rows, and those rows.

    They are the live model's latest rows, or a fixed sample of a log that has no dates. Histories
    and counts lose them, but trained weights may have seen them.
    """
    counted = live.histories.counted
    share = min(REWOUND_SHARE, MOST_REWOUND_ROWS / len(counted))

    def is_held_back(log: Log) -> np.ndarray:
        if counted.dated and counted.is_timed:
            # Many rows may share the first time, or the last.
            later = counted.time[counted.time > counted.time.min()]
            return log.time >= np.quantile(later, 1 - share, method="lower")
        lines = _frame(log)[["user", "item", "query"]]
        return pd.util.hash_pandas_object(lines, index=False).to_numpy() < share * 2**64

    def without_them(ranker: Ranker) -> Ranker:
        histories, kept = ranker.histories, ~is_held_back(ranker.log)
        histories = replace(histories, log=ranker.log.take(kept), trained=histories.trained[kept])
        return with_counts(replace(ranker, histories=histories), ranker.index)

    rows = Rows(_frame(counted.take(is_held_back(counted))), counted.dated)
    return [without_them(one) for one in (new, live, _as_counts(live))], rows


def _as_counts(ranker: Ranker) -> Ranker:
    """Return `model=counts` on a model's rows. Its signals are yet to be counted."""
    return Ranker(
        ranker.histories,
        scorer=None,
        reader=replace(ranker.reader, oov=None, encoder=None),
        shows_seen=ranker.shows_seen,
        signals=SignalSet(dict.fromkeys(counts.Model.signals)),
        priors={feature.name: weight for feature, weight in counts.Model.priors.items()},
        reading=ranker.reading,
    )


def _frame(log: Log) -> pd.DataFrame:
    texts = {
        "user": log.users.spelt(log.user),
        "item": log.items.names[log.item],
        "query": log.queries[log.query],
        "event": log.events.spelt(log.event),
        "session": np.where(log.session == NO_SESSION, "", log.session.astype(str)),
    }
    return pd.DataFrame(texts, dtype=str).assign(time=log.time, weight=log.weight)
