"""A named number that a signal gives for a request and an item."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Feature:
    """One input of the reranker. Where its signal gives no value, it is 0.

    name: What a saved model knows it by. No two features of a model may share one.
    measures: What it is, in a line.
    prior: Its weight in the first-stage score, in log odds. The reranker corrects that. It is
        for a feature of `Signal.retrieve` or `Signal.item_features`.
    prior_alone: A further weight for where there is no trained model.
    retrieves: Whether the items with its greatest values become candidates, whatever their
        first-stage score. It is for a feature of `Signal.retrieve`.
    nominates: In a large catalogue, whether its best items are given a first-stage score, if it
        has a prior. It need not, where another feature finds the same items.
    reason: What a user is told of an item whose value is over `reason_above`.
    """

    name: str
    measures: str
    prior: float = 0.0
    prior_alone: float = 0.0
    retrieves: bool = False
    reason: str = ""
    reason_above: float = 0.0
    nominates: bool = True
