"""HyperSaR's scores where the person is their latest items, in order."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hypersar.signals.batch import Context
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.util.vectors import spread_rows


@dataclass(kw_only=True)
class SequenceScorer(CosineScorer):
    """The person's vector is s + relu([s, last] @ inner + bias) @ outer, times their kind's gate.

    s sums the latest items' directions plus `offsets`, each times the row of `gates` for how
    many baskets ago it was. `last` is that sum for the latest basket alone, with no gate.
    """

    tag = "sequence"
    offsets: np.ndarray
    gates: np.ndarray
    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray
    kind_gates: np.ndarray

    def is_personal(self, context: Context) -> bool:
        return context.user >= 0 or len(context.untrained) > 0

    def user_vector(self, context: Context) -> np.ndarray:
        history, window = context.history, slice(-len(self.gates), None)
        if not len(history.items):
            return self._zeros()
        items, lag = history.items[window], history.lag[window]
        shares = (history.basket_size[window, None] ** -0.5).astype(np.float32)
        inputs = (self.directions[items] + self.offsets[items]) * shares
        summed, last = (inputs * self.gates[lag]).sum(axis=0), inputs[lag == 0].sum(axis=0)
        hidden = np.maximum(np.concatenate([summed, last]) @ self.inner + self.bias, 0)
        return (summed + hidden @ self.outer) * self.kind_gates[int(context.query.is_search)]

    def spread(self, numbers: np.ndarray, items: int) -> Self:
        offsets = spread_rows(self.offsets, numbers, items)
        return replace(super().spread(numbers, items), offsets=offsets)

    def learn_fold_in(self, seen: object) -> None:
        """A history is read just as a stored user's rows are."""
