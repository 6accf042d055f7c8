"""A ranking that someone refines, a critique at a time."""

from dataclasses import replace

import pandas as pd

from hypersar.ranking.answers import rankings
from hypersar.ranking.pipeline import open_conversation
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.rules.critiques.base import Critique, State


class Conversation:
    """Get one from `model.converse`. Each call returns the new ranking.

    That is what one request with the same likes and dislikes would give.
    """

    def __init__(self, ranker: Ranker, request: Request, method: str) -> None:
        self._ranker, self._request, self._method = ranker, request, ranker.critiquers[method]
        self._opening, state = open_conversation(ranker, request)
        self._steps: list[tuple[tuple[Critique, ...], State]] = [((), state)]

    def dislike(self, keyphrase: str) -> pd.DataFrame:
        return self.critique(keyphrase, like=False)

    def like(self, keyphrase: str) -> pd.DataFrame:
        return self.critique(keyphrase, like=True)

    def critique(self, keyphrase: str, like: bool = False) -> pd.DataFrame:
        """A repeated critique changes nothing. The opposite of an earlier one replaces it."""
        new, (said, state) = (
            Critique(self._ranker.keyphrases.number(keyphrase), like),
            self._steps[-1],
        )
        if new not in said:
            standing = (*(old for old in said if old.keyphrase != new.keyphrase), new)
            if like or len(standing) == len(said):
                state = self._method.apply(self._steps[0][1], standing)
            else:
                state = self._method.step(state, new)
            self._steps.append((standing, state))
        return self.ranking()

    def undo(self) -> pd.DataFrame:
        """Take back the last critique, if there is one."""
        if len(self._steps) > 1:
            self._steps.pop()
        return self.ranking()

    @property
    def critiques(self) -> list[tuple[str, str]]:
        """The critiques in force, as ("like" or "dislike", keyphrase)."""
        names = self._ranker.keyphrases.names
        return [("like" if liked else "dislike", names[k]) for k, liked in self._steps[-1][0]]

    def ranking(self, k: int | None = None) -> pd.DataFrame:
        """Return `item`, `title`, `score` and each item's top `keyphrases`."""
        disliked = [name for kind, name in self.critiques if kind == "dislike"]
        request = replace(self._request, k=self._request.k if k is None else k, dislike=disliked)
        opening, ranker = self._opening, self._ranker
        candidates = replace(opening.candidates, scores=self._steps[-1][1].scores[None])
        asked = replace(opening.asked, requests=[request])
        frame = rankings(replace(opening, asked=asked, candidates=candidates))[0].to_frame()
        frame["keyphrases"] = list(
            map(ranker.keyphrases.of_item, ranker.items.known(frame["item"]))
        )
        return frame
