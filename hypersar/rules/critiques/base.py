"""What a critiquing method is."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from hypersar.signals.history import Histories
from hypersar.signals.scorers.base import Scorer
from hypersar.text.keyphrases import Keyphrases
from hypersar.util.errors import HypersarError


class Critique(NamedTuple):
    keyphrase: int
    liked: bool = False


def critiques_of(
    keyphrases: Keyphrases, like: Sequence[str], dislike: Sequence[str]
) -> list[Critique]:
    liked, disliked = (dict.fromkeys(map(keyphrases.number, names)) for names in (like, dislike))
    if both := disliked.keys() & liked.keys():
        name = keyphrases.names[both.pop()]
        raise HypersarError(f"{name!r} is both liked and disliked. Leave one out.")
    return [Critique(keyphrase, keyphrase in liked) for keyphrase in liked | disliked]


@dataclass(frozen=True)
class State:
    """A conversation so far. States never change, so undoing is going back to an earlier one.

    `first` are the scores before any critique, and `scores` the current ones. Both are -inf for
    items that may not be shown. `user` is -1 for someone who was not in training.
    """

    user: int
    first: np.ndarray
    scores: np.ndarray
    critiques: tuple[Critique, ...] = ()
    notes: dict[str, float] = field(default_factory=dict)

    @classmethod
    def begin(cls, user: int, scores: np.ndarray) -> "State":
        return cls(user, scores, scores)


class Method:
    """Leaves the ranking as it is: the row "no critique", and the base of the other methods."""

    def __init__(self, scorer: Scorer | None, keyphrases: Keyphrases, histories: Histories) -> None:
        self.keyphrases = keyphrases
        self._by_keyphrase = keyphrases.by_item.tocsc()

    def having(self, keyphrase: int) -> np.ndarray:
        """Return the items known to have a keyphrase."""
        starts = self._by_keyphrase.indptr
        return self._by_keyphrase.indices[starts[keyphrase] : starts[keyphrase + 1]]

    def apply(self, opening: State, critiques: Sequence[Critique]) -> State:
        """Apply the likes and then the dislikes, each in the order given."""
        return reduce(self.step, sorted(critiques, key=lambda one: not one.liked), opening)

    def step(self, state: State, critique: Critique) -> State:
        state = replace(state, critiques=(*state.critiques, critique))
        return replace(state, scores=self.rescore(state))

    def rescore(self, state: State) -> np.ndarray:
        """Return new scores. `state` has the new critique, and the last round's scores."""
        return state.scores


class Filter(Method):
    """Drops every item that has a disliked keyphrase, or lacks a liked one."""

    def rescore(self, state: State) -> np.ndarray:
        keyphrase, liked = state.critiques[-1]
        has = np.zeros(len(state.scores), bool)
        has[self.having(keyphrase)] = True
        return np.where(has == liked, state.scores, -np.inf)
