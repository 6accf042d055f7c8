"""A ranking that someone refines, a critique at a time."""

from typing import TYPE_CHECKING

import pandas as pd

from hypersar.critiquing.base import Critique
from hypersar.ranking.request import Request

if TYPE_CHECKING:
    from hypersar.ranking.ranker import Ranker


class Conversation:
    """Get one from `model.converse`. Each call returns the new ranking."""

    def __init__(self, model: "Ranker", request: Request, method: str) -> None:
        self._model, self._k, self._method = model, request.k, model.critiquer(method)
        first, self._facts = model.opening(request)
        self._states = [first]

    def dislike(self, keyphrase: str) -> pd.DataFrame:
        return self.critique(keyphrase, like=False)

    def like(self, keyphrase: str) -> pd.DataFrame:
        return self.critique(keyphrase, like=True)

    def critique(self, keyphrase: str, like: bool = False) -> pd.DataFrame:
        """A repeated critique changes nothing. The opposite of an earlier one replaces it."""
        new, state = Critique(self._model.keyphrases.number(keyphrase), like), self._states[-1]
        if new not in state.critiques:
            to_apply = [new]
            if (opposite := Critique(new.keyphrase, not like)) in state.critiques:
                to_apply = [old for old in state.critiques if old != opposite] + to_apply
                state = self._states[0]
            for critique in to_apply:
                state = self._method.step(state, critique)
            self._states.append(state)
        return self.ranking()

    def undo(self) -> pd.DataFrame:
        """Take back the last critique, if there is one."""
        if len(self._states) > 1:
            self._states.pop()
        return self.ranking()

    @property
    def critiques(self) -> list[tuple[str, str]]:
        """The critiques in force, as ("like" or "dislike", keyphrase)."""
        names = self._model.keyphrases.names
        return [
            ("like" if liked else "dislike", names[k]) for k, liked in self._states[-1].critiques
        ]

    def ranking(self, k: int | None = None) -> pd.DataFrame:
        """Return `item`, `title`, `score` and each item's top `keyphrases`."""
        k = self._k if k is None else Request(k=k).k
        frame = self._model.ranking(self._states[-1].scores, k, **self._facts).to_frame()
        frame["keyphrases"] = [self._model.keyphrases_of(item) for item in frame["item"]]
        return frame
