"""EASE, a closed-form item-to-item model, solved on the smaller of its two Gram matrices."""

from dataclasses import dataclass

import numpy as np

from hypersar.models.baselines import popular
from hypersar.signals.scorers.keyword import EaseScorer
from hypersar.util.ease import solve_ease
from hypersar.util.limits import refuse_unless_fits
from hypersar.util.settings import require_positive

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
        inverse, diagonal = solve_ease(seen.astype(np.float64), options.ridge)
        return EaseScorer(
            **vars(super().scorer()),
            seen=seen,
            inverse=inverse,
            diagonal=diagonal.astype(np.float32),
            query_power=options.query_power,
            floor=options.floor,
        )
