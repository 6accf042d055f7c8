"""Why each item is in a ranking, in terms that a person can check."""

from typing import Any

import numpy as np

from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.text.tokenise import words

NEAREST = 2


def reasons(model: Ranker, request: Request, ranking: Ranking) -> list[dict[str, Any]]:
    """Give each item's `keyphrases`, the query words it `matches` and own items it is `near`."""
    context = model.context(Request(request.user, history=request.history))
    own = np.concatenate([context.seen, context.history])
    own = own[model.popularity[own] > 0] if model.scorer.is_personal else own[:0]
    asked = dict.fromkeys(ranking.corrections.get(word, word) for word in words(request.query))
    found = []
    for item in map(model.items.number, ranking.items):
        labels = [model.keyphrases.names[k] for k in model.keyphrases.by_item[[item]].indices]
        described = set(words(" ".join([model.titles[item], *labels])))
        near = others = own[own != item] if model.popularity[item] else own[:0]
        if len(others):
            likeness = model.scorer.similarities(item, model.seen)[others]
            best = np.argsort(-likeness, kind="stable")[:NEAREST]
            near = others[best[likeness[best] > 0]]
        found.append(
            {
                "keyphrases": model.keyphrases.of_item(item),
                "matches": [word for word in asked if word in described],
                "near": [model.titled(other) for other in near],
            }
        )
    return found
