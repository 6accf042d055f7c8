"""The items most like one."""

import numpy as np

from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.signals.content import Content
from hypersar.signals.scorers.base import shared_users
from hypersar.util.errors import HypersarError
from hypersar.util.top import LEFT_OUT, top_k


def likeness(ranker: Ranker, item: int, others: np.ndarray) -> np.ndarray:
    """Return cosines: the model's where it has placed the item, else those of its content."""
    scorer, seen, content = ranker.scorer, ranker.histories.seen, ranker.signals.get("content")
    found = np.full(len(others), LEFT_OUT, np.float32)
    if ranker.placed[item]:
        compare = shared_users if scorer is None else scorer.similarities
        placed = ranker.placed[others]
        found[placed] = compare(item, others[placed], seen)
    elif isinstance(content, Content):
        shared = content.similarities(item)[others]
        found[shared > 0] = shared[shared > 0]
    return found


def similar(ranker: Ranker, item: str, request: Request) -> Ranking:
    number = ranker.item_number(item)
    scores = likeness(ranker, number, np.arange(len(ranker.items)))
    if not (scores > LEFT_OUT).any():
        raise HypersarError(
            f"Nobody has chosen {item!r} yet, and it shares no word or attribute with another "
            "item, so nothing is known to be like it."
        )
    scores[number] = scores[ranker.filters.barred(request)] = LEFT_OUT
    best = top_k(scores, request.offset + request.k)[request.offset :]
    names, titles = ranker.items.names[best].tolist(), ranker.catalogue.titles[best].tolist()
    return Ranking(names, titles, scores[best].tolist(), source="item", matches=len(best))
