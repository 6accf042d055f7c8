"""One model as the server holds it."""

from collections.abc import Iterable
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from hypersar.api.arguments import shaped, who_asks
from hypersar.ranking.answers import rankings
from hypersar.ranking.completion import Completer
from hypersar.ranking.contexts import event_types
from hypersar.ranking.pipeline import run_one
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reasons import reasons, steering_reasons
from hypersar.ranking.request import Ranking, Request
from hypersar.ranking.similar import similar
from hypersar.rules.critiques.typed import parse_critiques
from hypersar.server.attributes import attributes_of, describe_attributes
from hypersar.server.schemas import RankingBody, RecommendBody, SimilarBody
from hypersar.server.user_names import UserNames
from hypersar.text.anonymity import shared_queries
from hypersar.text.languages import dictionary

QUERIES_OFFERED, SIGNING_ITEMS = 50_000, 4
FLAT_RULES = ("pin", "group_by", "diversity", "sort", "matches_only", "facets", "total")


class Served:
    """Builds every index and loads every kernel at once, so that no request waits for one."""

    def __init__(self, model: Ranker) -> None:
        self.model, self.attributes = model, describe_attributes(model.columns)
        self.titles = Completer.of_items(model)
        self.users = UserNames(model.users.names, np.diff(model.log.user_items.indptr))
        names = model.keyphrases.names
        self.keyphrases = Completer.of_texts(
            names, model.keyphrases.by_item.sum(axis=0), model.analyser
        )
        votes = model.histories.votes
        people = shared_queries(votes.take(model.catalogue.listed[votes.item]))[:QUERIES_OFFERED]
        self.query_texts = list(people.index)
        self.queries = Completer.of_texts(self.query_texts, people.to_numpy(), model.analyser)
        self.facts = {
            "users": len(self.users.order),
            "items": int(model.catalogue.listed.sum()),
            "keyphrases": sum(map(bool, names)),
            "events": event_types(model),
            "catalogue": _signature(model),
        }
        self.is_timed = bool(model.log.is_timed)
        self._warm()

    def _warm(self) -> None:
        dictionary(self.model.analyser.language)
        user = next(iter(self.model.users.names[self.users("")]), "")
        critique = [name for name in self.model.keyphrases.names if name][:1]
        for query in ("", "words for the embedder, and wrods for the speller"):
            asked = {"user": user, "query": query, "dislike": critique, "explain": True}
            asked["diversity"] = 0.5 * ("title" in self.model.catalogue.columns)
            self.recommend(RecommendBody.model_construct(**asked))  # type: ignore[arg-type]
            for complete in (self.titles, self.keyphrases, self.queries):
                complete(query)

    def recommend(self, body: RecommendBody) -> dict[str, Any]:
        history = [one if isinstance(one, str) else vars(one) for one in body.history]
        asker = who_asks(body.user, body.query, history, body.session)
        ranked = run_one(self.model, Request(**asker, **_shape(body, body.include_seen)))
        ranking = rankings(ranked)[0]
        explained = reasons(ranked, ranking) if body.explain and ranking.items else []
        return self._answer(ranking, explained) if body.explain else ranking.to_dict()

    def similar(self, body: SimilarBody) -> dict[str, Any]:
        ranking = similar(self.model, body.item, request := Request(**_shape(body)))
        if not body.explain:
            return ranking.to_dict()
        said = steering_reasons(self.model, request, ranking)
        return self._answer(ranking, [{"reasons": own} for own in said])

    def _answer(self, ranking: Ranking, explained: list[dict[str, Any]]) -> dict[str, Any]:
        answer = ranking.to_dict()
        for item, why in zip(answer["items"], explained, strict=True):
            item |= self._described(item["item"]) | why
        return answer | {"remarks": ranking.remarks()}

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

    def critiques(self, text: str) -> list[dict[str, Any]]:
        """A keyphrase that is known is spelt as the model has it."""
        own = self.model.keyphrases
        return [
            {"keyphrase": own.names[own.number(typed)] if own.has(typed) else typed}
            | {"liked": liked, "is_known": own.has(typed)}
            for typed, liked in parse_critiques(text, own.has)
        ]


def _signature(model: Ranker) -> list[str]:
    """Items are numbered by hashes of their ids, so the first are the same in any later model."""
    first = map(model.titled, np.flatnonzero(model.catalogue.listed)[:SIGNING_ITEMS])
    return [f"{crc32(ascii(titled).encode()):08x}"[:5] for titled in first]


def _shape(body: RankingBody, include_seen: bool | None = None) -> dict[str, Any]:
    nested = body.model_dump(include={"where", "boost"}, exclude_unset=True, by_alias=True)
    rules: dict[str, Any] = {name: getattr(body, name) for name in FLAT_RULES}
    rules |= {"boost": nested.get("boost"), "where": nested.get("where"), "offset": body.offset}
    chosen = body.k, include_seen, body.allow, body.deny
    return shaped(*chosen, **rules) | {"dislike": body.dislike, "like": body.like}
