"""Stage 3: score the head with a small network that was trained on valid rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hypersar.ranking.features import Inputs
from hypersar.signals.candidates import Candidates
from hypersar.util.compiled import compiled

# A request's kind, by whether it is a search.
KINDS = ("rec", "search")
ARRAYS = ("low", "high", "linear", "inner", "bias", "outer")


@dataclass
class Reranker:
    """score = first-stage score + linear · x + outer · relu(inner x + bias), in log odds.

    names: The F inputs of which x is made.
    low, high: [F] the range that each had in training, to which it is clipped.
    linear: [F]. inner: [hidden, F]. bias, outer: [hidden].
    shrinkage: The first stage's probabilities are added to the reranker's with this weight. So one
        that learned from few requests cannot bury an item unlike any that it has seen.
    """

    names: list[str]
    low: np.ndarray
    high: np.ndarray
    linear: np.ndarray
    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray
    shrinkage: float = 0.0

    def __call__(self, head: Candidates, inputs: Inputs) -> Candidates:
        scores = head.scores + self.corrections(inputs)
        if self.shrinkage:
            _shrink(scores, head.scores, self.shrinkage)
        return replace(head, scores=scores)

    def corrections(self, inputs: Inputs) -> np.ndarray:
        """Return what is added to each of the [B, C] first-stage scores."""
        x = np.maximum(inputs.only(self.names).values, self.low[:, None])
        np.minimum(x, self.high[:, None], out=x)
        # A product for each request has one shape, and so one rounding, whatever the batch.
        hidden = self.inner @ x
        hidden += self.bias[:, None]
        return self.linear @ x + self.outer @ np.maximum(hidden, 0, out=hidden)

    @classmethod
    def mean(cls, members: list["Reranker"]) -> "Reranker":
        """Return one whose corrections are the mean of theirs. They share inputs and ranges."""
        return replace(
            members[0],
            linear=np.mean([one.linear for one in members], axis=0),
            inner=np.vstack([one.inner for one in members]),
            bias=np.concatenate([one.bias for one in members]),
            outer=np.concatenate([one.outer for one in members]) / len(members),
        )

    def as_lists(self) -> dict[str, Any]:
        return {name: np.asarray(part).tolist() for name, part in vars(self).items()}

    @classmethod
    def of_lists(cls, lists: dict[str, Any]) -> "Reranker":
        arrays: dict[str, Any] = {key: np.array(lists[key], np.float32) for key in ARRAYS}
        return cls(**lists | arrays)


@compiled()
def _shrink(scores: np.ndarray, first: np.ndarray, weight: float) -> None:
    for row in range(len(scores)):
        if first[row, 0] > -np.inf:
            shift = np.log(weight) + _log_sum_exp(scores[row]) - _log_sum_exp(first[row])
            scores[row] = np.logaddexp(scores[row], first[row] + shift)


@compiled()
def _log_sum_exp(values: np.ndarray) -> float:
    return values.max() + np.log(np.exp(values - values.max()).sum())
