"""One model as the server holds it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from hypersar.api.arguments import who_asks
from hypersar.ranking.answers import answers_query, rankings
from hypersar.ranking.completion import Completer
from hypersar.ranking.contexts import event_types
from hypersar.ranking.pipeline import run_one
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reasons import reasons
from hypersar.ranking.request import Request
from hypersar.ranking.similar import similar
from hypersar.server.facets import attributes_of, facets
from hypersar.server.schemas import RankingBody, RecommendBody, SimilarBody
from hypersar.server.user_names import UserNames
from hypersar.text.anonymity import shared_queries
from hypersar.text.languages import dictionary
from hypersar.text.tokenise import phrase

QUERIES_OFFERED = 50_000


class Served:
    """Builds every index and loads every kernel at once, so that no request waits for one."""

    def __init__(self, model: Ranker) -> None:
        self.model, self.facets = model, facets(model.catalogue)
        self.titles = Completer.of_items(model)
        self.users = UserNames(model.users.names, np.diff(model.log.user_items.indptr))
        names = model.keyphrases.names
        self.keyphrases = Completer.of_texts(
            names, model.keyphrases.by_item.sum(axis=0), model.analyser
        )
        self._keyphrases = {phrase(name) for name in names if name}
        votes = model.histories.votes
        people = shared_queries(votes.take(model.catalogue.listed[votes.item]))[:QUERIES_OFFERED]
        self.query_texts = list(people.index)
        self.queries = Completer.of_texts(self.query_texts, people.to_numpy(), model.analyser)
        self.facts = {
            "users": len(self.users.order),
            "items": int(model.catalogue.listed.sum()),
            "keyphrases": len(self._keyphrases),
            "events": event_types(model),
        }
        self.is_timed = bool(model.log.is_timed)
        self._warm()

    def _warm(self) -> None:
        dictionary(self.model.analyser.language)
        user = next(iter(self.model.users.names[self.users("")]), "")
        critique = [name for name in self.model.keyphrases.names if name][:1]
        for query in ("", "words for the embedder, and wrods for the speller"):
            asked = {"user": user, "query": query, "dislike": critique, "explain": True}
            self.recommend(RecommendBody.model_construct(**asked))  # type: ignore[arg-type]
            for complete in (self.titles, self.keyphrases, self.queries):
                complete(query)

    def recommend(self, body: RecommendBody) -> dict[str, Any]:
        history = [one if isinstance(one, str) else vars(one) for one in body.history]
        request = Request(
            **who_asks(body.user, body.query, history, body.session),
            dislike=body.dislike,
            like=body.like,
            include_seen=body.include_seen,
            **_shape(body),
        )
        ranked = run_one(self.model, request)
        ranking = rankings(ranked)[0]
        answer = ranking.to_dict()
        if body.explain and ranking.items:
            answering = answers_query(ranked, self.model.items.known(ranking.items)[None])[0]
            explained = zip(answer["items"], reasons(ranked, ranking), answering, strict=True)
            for item, why, answers in explained:
                item |= self._described(item["item"]) | why | {"answers": bool(answers)}
        return answer | {"remarks": ranking.remarks()} if body.explain else answer

    def similar(self, body: SimilarBody) -> dict[str, Any]:
        answer = similar(self.model, body.item, Request(**_shape(body))).to_dict()
        for item in answer["items"] if body.explain else []:
            item |= self._described(item["item"])
        return answer

    def _described(self, item: str) -> dict[str, Any]:
        number = self.model.items.number(item)
        return {
            "keyphrases": self.model.keyphrases.of_item(number),
            "attributes": attributes_of(self.model.catalogue, number),
        }

    def recent(self, user: str, count: int) -> dict[str, Any]:
        items = pd.unique(self.model.histories.of_user(self.model.users.number(user)).had[::-1])
        items = items[self.model.catalogue.listed[items]]
        return {"items": self.titled(items[:count]), "total": len(items), "is_timed": self.is_timed}

    def titled(self, numbers: Iterable[int]) -> list[dict[str, str]]:
        listed = self.model.catalogue.listed
        return [self.model.titled(number) for number in numbers if listed[number]]

    def has_keyphrase(self, text: str) -> bool:
        return phrase(text) in self._keyphrases


def _shape(body: RankingBody) -> dict[str, Any]:
    where = body.model_dump(include={"where"}, exclude_unset=True).get("where") or {}
    shape = {"k": body.k, "offset": body.offset, "allow": body.allow, "deny": body.deny}
    return shape | {"where": where}
