"""What valid rows decide, and the final fit then follows."""

from dataclasses import dataclass, field
from typing import Any

from hypersar.ranking.reranker import Reranker


@dataclass(frozen=True)
class Plan:
    """The outcome of `select`.

    options: Values for the model's options that the settings left open.
    epochs: How long to train.
    rerankers: One for each kind of request that valid had enough of.
    gains: For each kind, the NDCG@10 that each signal adds on valid.
    """

    options: dict[str, Any] = field(default_factory=dict)
    epochs: int = 0
    rerankers: dict[str, Reranker] = field(default_factory=dict)
    gains: dict[str, dict[str, float]] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"rerankers": {k: one.as_lists() for k, one in self.rerankers.items()}}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Plan":
        rerankers = {k: Reranker.of_lists(lists) for k, lists in values["rerankers"].items()}
        return cls(values["options"], values["epochs"], rerankers, values["gains"])
