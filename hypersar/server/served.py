"""One model as the server holds it."""

from typing import Any

import numpy as np

from hypersar.ranking.answers import rank, rankings
from hypersar.ranking.completion import Completer
from hypersar.ranking.path import score_one
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reasons import reasons
from hypersar.ranking.request import Request
from hypersar.server.schemas import RecommendBody
from hypersar.server.user_names import UserNames


class Served:
    """Builds every index at once, so that no request waits for one."""

    def __init__(self, name: str, model: Ranker) -> None:
        self.name, self.model = name, model
        self.titles = Completer.of_items(model)
        self.users = UserNames(model.users.names, np.diff(model.log.user_items.indptr))
        self.keyphrases = Completer.of_texts(
            model.keyphrases.names, model.keyphrases.by_item.sum(axis=0)
        )
        model.critiquer("default")
        rank(model, Request(query="a phrase that wakes the embedder"))

    def info(self) -> dict[str, Any]:
        model = self.model
        return {
            "name": self.name,
            "users": len(model.users),
            "items": len(model.items),
            "keyphrases": len(model.keyphrases.names),
            "about": model.about,
        }

    def recommend(self, body: RecommendBody) -> dict[str, Any]:
        fields = {name: value for name, value in body if name not in ("model", "explain")}
        fields.update(user=body.user or None, query=body.query or "")
        request = Request(**fields)
        block = score_one(self.model, request)
        ranking = rankings(block)[0]
        answer = ranking.to_dict()
        if body.explain:
            for item, why in zip(answer["items"], reasons(block, ranking), strict=True):
                item |= why
            answer["remarks"] = ranking.remarks()
        return answer

    def titled(self, numbers: list[int]) -> list[dict[str, str]]:
        return [self.model.titled(number) for number in numbers if number >= 0]
