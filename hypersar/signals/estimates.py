"""The shrinkage and the time decay that signals share."""

from typing import Any

import numpy as np

from hypersar.data.log import DAY, Log

PSEUDO_COUNT = 1.0
# A probability over this decides.
LIKELY = 0.5
# These stand in the names of features, so a saved reranker cannot be served with others.
HALF_LIVES_IN_DAYS = SHORT_DAYS, MEDIUM_DAYS, LONG_DAYS = 0.5, 3, 14
HALF_LIVES_IN_BASKETS = SHORT_LAG, MEDIUM_LAG, LONG_LAG = 1, 2, 7


def shrunk(total: Any, count: Any, prior_mean: Any = 0.0) -> Any:
    """Return total / count, as if PSEUDO_COUNT more cases had shown the `prior_mean`."""
    return (total + PSEUDO_COUNT * prior_mean) / (count + PSEUDO_COUNT)


def decay(age: Any, half_life: float) -> Any:
    return 0.5 ** (age / half_life)


def decayed_weights(log: Log, days: float) -> np.ndarray:
    """Return the rows' weights, halved for every so many days before the log's `now`."""
    return log.relative_weight * decay((log.now - log.time).clip(0), days * DAY)
