"""The model that users hold: it ranks, saves and loads."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.api.conversation import Conversation
from hypersar.api.export import dot_scorer
from hypersar.critiquing.base import Critique, Method, State
from hypersar.critiquing.methods import method_named
from hypersar.data.ids import Ids, spell
from hypersar.ranking.request import Ranking, Request, UnknownIdError
from hypersar.signals.scorers.base import NO_ITEMS, Context, Scorer
from hypersar.storage.model_folder import load_parts, save_ranker
from hypersar.text.keyphrases import Keyphrases
from hypersar.text.queries import Query, QueryReader
from hypersar.text.titles import TitleIndex
from hypersar.text.tokenise import words
from hypersar.util.errors import HypersarError
from hypersar.util.top import LEFT_OUT, top_k

logger = logging.getLogger(__name__)


@dataclass(repr=False, eq=False)
class Ranker:
    """A fitted model. Get one from `hypersar.fit` or `hypersar.load`."""

    users: Ids
    items: Ids
    titles: np.ndarray
    seen: sp.csr_array
    scorer: Scorer
    reader: QueryReader
    keyphrases: Keyphrases
    about: dict[str, Any]
    _critiquers: dict[str, Method] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return f"<{self.about['model']} model: {len(self.users)} users, {len(self.items)} items>"

    @classmethod
    def load(cls, path: str | Path) -> "Ranker":
        return cls(**load_parts(Path(path).expanduser()))

    def save(self, path: str | Path) -> None:
        """Write the model to a folder. An earlier model there is replaced only on success."""
        save_ranker(self, Path(path).expanduser())

    def recommend(
        self,
        user: object = None,
        query: str | None = None,
        *,
        history: Iterable[object] = (),
        dislike: Iterable[str] = (),
        like: Iterable[str] = (),
        k: int = 10,
        include_seen: bool = False,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] = (),
    ) -> pd.DataFrame:
        """Return the best `k` as `item`, `title`, `score`; `attrs` says how they were found."""
        request = Request(
            user=_text(user) or None,
            query=_text(query),
            history=_texts(history),
            dislike=_texts(dislike),
            like=_texts(like),
            k=k,
            include_seen=include_seen,
            allow=None if allow is None else _texts(allow),
            deny=_texts(deny),
        )
        ranking = self.rank(request)
        if ranking.unknown_user:
            logger.warning("User %r was not in training: ranked by %s.", user, ranking.source)
        return ranking.to_frame()

    def recommend_many(
        self, requests: pd.DataFrame, k: int = 10, include_seen: bool = False
    ) -> pd.DataFrame:
        """Answer a frame of `user` and optional `query`, with `k` rows for each."""
        from hypersar.api.batches import answer_frame

        return answer_frame(self, requests, k, include_seen)

    def converse(
        self,
        user: object = None,
        query: str | None = None,
        *,
        history: Iterable[object] = (),
        k: int = 10,
        method: str = "default",
    ) -> Conversation:
        """Start a ranking that can be refined with `dislike`, `like` and `undo`."""
        request = Request(_text(user) or None, _text(query), _texts(history), k=k)
        return Conversation(self, request, method)

    def keyphrases_of(self, item: object) -> list[str]:
        """Return the keyphrases that describe an item best."""
        return self.keyphrases.of_item(self._number(_text(item)))

    def titled(self, number: int) -> dict[str, str]:
        return {"item": self.items.names[number], "title": self.titles[number]}

    def similar(
        self,
        item: object,
        k: int = 10,
        *,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] = (),
    ) -> pd.DataFrame:
        """Return the items most like `item`, as `item`, `title`, `score`."""
        allowed = None if allow is None else _texts(allow)
        return self.neighbours(
            _text(item), Request(k=k, allow=allowed, deny=_texts(deny))
        ).to_frame()

    def item_vectors(self) -> np.ndarray:
        """Return a vector for each of `items.names`. Its product with a context's is its score."""
        return dot_scorer(self).items.copy()

    def context_vector(
        self, user: object = None, query: str | None = None, *, history: Iterable[object] = ()
    ) -> np.ndarray:
        request = Request(_text(user) or None, _text(query), _texts(history))
        return dot_scorer(self).vector(self.context(request))

    def neighbours(self, item: str, request: Request) -> Ranking:
        number = self._number(item)
        if not self.popularity[number]:
            raise HypersarError(
                f"Nobody chose {item!r} in training, so nothing is known to be like it."
            )
        scores = self.scorer.similarities(number, self.seen)
        scores[number] = scores[self.popularity == 0] = LEFT_OUT
        self._filter(scores, request)
        return self.ranking(scores, request.k, source="item")

    def rank(self, request: Request) -> Ranking:
        """Answer one request. Every way of asking comes through here."""
        liked, disliked = (
            dict.fromkeys(map(self.keyphrases.number, names))
            for names in (request.like, request.dislike)
        )
        if both := disliked.keys() & liked.keys():
            name = self.keyphrases.names[both.pop()]
            raise HypersarError(f"{name!r} is both liked and disliked. Leave one out.")
        state, facts = self.opening(request)
        for keyphrase in liked | disliked:
            state = self.critiquer("default").step(state, Critique(keyphrase, keyphrase in liked))
        return self.ranking(state.scores, request.k, **facts)

    def critiquer(self, method: str) -> Method:
        if method not in self._critiquers:
            self._critiquers[method] = method_named(method)(self.scorer, self.keyphrases)
        return self._critiquers[method]

    def opening(self, request: Request) -> tuple[State, dict[str, Any]]:
        """Return the scores before any critique, and how they were found."""
        context = self.context(request)
        source = self.source(context)
        if source == "popularity":
            scores = np.log1p(self.popularity)
        else:
            scores = self.scorer.scores([context])[0]
        if not request.include_seen:
            scores[context.seen] = scores[context.history] = LEFT_OUT
        self._filter(scores, request)
        query = context.query
        unknown = query.unknown
        if query.is_search:
            typed = words(request.query)
            self.title_index.lift(scores, typed)
            if not self.scorer.uses_query:
                unknown = list(dict.fromkeys(typed))
            if source == "popularity" and any(word in self.title_index for word in typed):
                source = "query"
        return State.begin(context.user, scores), {
            "source": source,
            "unknown_words": [word for word in unknown if word not in self.title_index],
            "guessed_words": [text for text in query.guessed if " " not in text],
            "corrections": query.corrections,
            "unknown_items": [item for item in request.history if self.items.number(item) < 0],
            "unknown_user": request.user is not None and not len(context.seen),
        }

    def context(self, request: Request) -> Context:
        user = -1 if request.user is None else self.users.number(request.user)
        seen = history = NO_ITEMS
        if user >= 0:
            seen = self.seen.indices[self.seen.indptr[user] : self.seen.indptr[user + 1]]
        if len(request.history):
            history = np.setdiff1d(self._numbers(request.history), seen)
        query = Query()
        if request.query.strip():
            query = self.reader.read(request.query, spelt_right=self.title_index)
        return Context(user if len(seen) else -1, query, seen, history)

    def source(self, context: Context) -> str:
        if self.scorer.is_personal and context.user >= 0:
            return "user"
        if self.scorer.is_personal and len(context.history):
            return "history"
        understood = context.query.keywords or context.query.guessed
        return "query" if understood and self.scorer.uses_query else "popularity"

    @cached_property
    def popularity(self) -> np.ndarray:
        """Each item's number of users in training."""
        return self.seen.sum(axis=0)

    @cached_property
    def title_index(self) -> TitleIndex:
        return TitleIndex(self.titles, self.popularity, self.reader.vocabulary)

    def _number(self, item: str) -> int:
        if (number := self.items.number(item)) < 0:
            raise UnknownIdError(f"The model has no item {item!r}.")
        return number

    def _numbers(self, items: Sequence[str]) -> np.ndarray:
        numbers = np.array([self.items.number(item) for item in items], np.int64)
        return numbers[numbers >= 0]

    def _filter(self, scores: np.ndarray, request: Request) -> None:
        if len(request.deny):
            scores[self._numbers(request.deny)] = LEFT_OUT
        if request.allow is not None:
            barred = np.ones(len(scores), bool)
            barred[self._numbers(request.allow)] = False
            scores[barred] = LEFT_OUT

    def ranking(self, scores: np.ndarray, k: int, **facts: Any) -> Ranking:
        best = top_k(scores, k)
        names, titles = self.items.names[best], self.titles[best]
        return Ranking(names.tolist(), titles.tolist(), scores[best].tolist(), **facts)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if pd.api.types.is_list_like(value):
        raise HypersarError("Give one user, item or query. For many, use recommend_many.")
    return "" if pd.isna(value) else spell(value)


def _texts(values: Iterable[object]) -> list[str]:
    return [_text(value) for value in (values if pd.api.types.is_list_like(values) else [values])]
