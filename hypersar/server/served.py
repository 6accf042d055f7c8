"""One model as the server holds it."""

from typing import Any

import numpy as np

from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reasons import reasons
from hypersar.ranking.request import Request
from hypersar.server.completion import Completer
from hypersar.server.schemas import RecommendBody


class Served:
    """Builds every index at once, so that no request waits for one."""

    def __init__(self, name: str, model: Ranker) -> None:
        self.name, self.model = name, model
        shown = np.where(model.titles != "", model.titles, model.items.names)
        self.titles = Completer(shown, model.popularity)
        self.users = Completer(model.users.names, np.diff(model.seen.indptr))
        self.keyphrases = Completer(model.keyphrases.names, model.keyphrases.by_item.sum(axis=0))
        model.critiquer("default")
        model.rank(Request(query="a phrase that wakes the embedder"))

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
        ranking = self.model.rank(request)
        answer = ranking.to_dict()
        if body.explain:
            for item, why in zip(
                answer["items"], reasons(self.model, request, ranking), strict=True
            ):
                item |= why
            answer["remarks"] = ranking.remarks()
        return answer

    def titled(self, numbers: list[int]) -> list[dict[str, str]]:
        return [self.model.titled(number) for number in numbers if number >= 0]
