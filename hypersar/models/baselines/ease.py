"""EASE, a closed-form item-to-item model, solved on the smaller of its two Gram matrices."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from hypersar.models.baselines import popular
from hypersar.signals.scorers.keyword import EaseScorer
from hypersar.util.limits import refuse_unless_fits
from hypersar.util.settings import require_positive

ITEMS_AT_ONCE = 2048
# The sparse Gram matrix, a dense copy in double precision, and the saved one twice in single.
BYTES_PER_ENTRY = 24


@dataclass
class Options(popular.Options):
    ridge: float
    query_power: float
    floor: float

    def __post_init__(self) -> None:
        require_positive("model", self, "smoothing", "ridge", "floor")


class Model(popular.Model):
    tag, options_type = "ease", Options

    def scorer(self) -> EaseScorer:
        seen, options = self.corpus.seen, self.options
        side = min(seen.shape)
        refuse_unless_fits(
            BYTES_PER_ENTRY * side**2,
            f"EASE inverts a {side:,} by {side:,} matrix",
            "Use model=hypersar or model=plrec.",
        )
        by_items = side == seen.shape[1]
        gram = (seen.T @ seen if by_items else seen @ seen.T).astype(np.float64).toarray()
        gram[np.diag_indices(side)] += options.ridge
        inverse = scipy.linalg.inv(gram, overwrite_a=True).astype(np.float32)
        if by_items:
            diagonal = inverse.diagonal().copy()
        else:
            items = seen.T.tocsr()
            blocks = (items[n : n + ITEMS_AT_ONCE] for n in range(0, seen.shape[1], ITEMS_AT_ONCE))
            diagonal = 1 - np.concatenate(
                [(part * (part @ inverse)).sum(axis=1) for part in blocks]
            )
        return EaseScorer(
            **vars(super().scorer()),
            seen=seen,
            inverse=inverse,
            diagonal=diagonal,
            query_power=options.query_power,
            floor=options.floor,
        )
