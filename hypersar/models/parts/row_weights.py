"""How much each row of the log counts in the loss."""

import numpy as np
import pandas as pd

from hypersar.data.log import Log
from hypersar.models.options import Options


def row_weights(log: Log, options: Options) -> np.ndarray:
    """Weigh down the rows of a (user, item) pair that has many of their kind. The mean is 1.

    With order, a return at another basket is a new request, and counts in full.
    """
    keys = {"pair": log.pair, "kind": log.is_search, "time": log.time if options.order else 0}
    sizes = pd.DataFrame(keys).groupby(list(keys), sort=False)["pair"].transform("size").to_numpy()
    weights = sizes ** -float(options.pair_power) * np.where(log.is_search, 1, options.rec_weight)
    weights *= log.relative_weight
    return weights / (weights.mean() or 1)
