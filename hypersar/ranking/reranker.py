"""Stage 3: score the head with a small network that was trained on valid rows."""

from dataclasses import dataclass, replace

import numpy as np

from hypersar.ranking.features import Inputs
from hypersar.signals.candidates import Candidates

# A request's kind, by whether it is a search.
KINDS = ("rec", "search")


@dataclass
class Reranker:
    """score = first-stage score + linear · x + outer · relu(inner x + bias), in log odds.

    names: The F inputs of which x is made.
    low, high: [F] the range that each had in training, to which it is clipped.
    linear: [F]. inner: [hidden, F]. bias, outer: [hidden].
    """

    names: list[str]
    low: np.ndarray
    high: np.ndarray
    linear: np.ndarray
    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray

    def __call__(self, head: Candidates, inputs: Inputs) -> Candidates:
        return replace(head, scores=head.scores + self.corrections(inputs))

    def corrections(self, inputs: Inputs) -> np.ndarray:
        """Return what is added to each of the [B, C] first-stage scores."""
        x = np.maximum(inputs.only(self.names).values, self.low[:, None])
        np.minimum(x, self.high[:, None], out=x)
        # A product for each request has one shape, and so one rounding, whatever the batch.
        hidden = self.inner @ x
        hidden += self.bias[:, None]
        return self.linear @ x + self.outer @ np.maximum(hidden, 0, out=hidden)

    def as_lists(self) -> dict[str, list]:
        return {name: np.asarray(part).tolist() for name, part in vars(self).items()}

    @classmethod
    def of_lists(cls, lists: dict[str, list]) -> "Reranker":
        arrays = {key: np.array(part, np.float32) for key, part in lists.items() if key != "names"}
        return cls(lists["names"], **arrays)
