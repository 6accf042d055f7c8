"""The items most like one."""

import numpy as np

from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.signals.content import Content
from hypersar.signals.scorers.base import shared_users
from hypersar.util.errors import HypersarError
from hypersar.util.top import EXCLUDED, top_k


def likeness(ranker: Ranker, item: int, others: np.ndarray) -> np.ndarray:
    """Return cosines: the model's where it has a vector for the item, else those of its content."""
    found = np.full(len(others), EXCLUDED, np.float32)
    if ranker.has_vector[item]:
        compare = shared_users if ranker.scorer is None else ranker.scorer.similarities
        known = ranker.has_vector[others]
        found[known] = compare(item, others[known], ranker.histories.seen)
    elif cosines := _by_content(ranker, item):
        shared = np.mean(cosines, axis=0)[others]
        found[shared > 0] = shared[shared > 0]
    return found


def _by_content(ranker: Ranker, item: int) -> list[np.ndarray]:
    """Return every item's cosine with one: by words and attributes, and by meaning."""
    content, encodings = ranker.signals.by_tag.get(Content.tag), ranker.encodings
    found = [content.similarities(item)] if isinstance(content, Content) else []
    if encodings is not None and encodings.scales[item]:
        found.append(encodings.likeness(encodings.directions(np.array([item])))[0])
    return found


def similar(ranker: Ranker, item: str, request: Request) -> Ranking:
    number = ranker.item_number(item)
    scores = likeness(ranker, number, np.arange(len(ranker.items)))
    if not (scores > EXCLUDED).any():
        raise HypersarError(
            f"Nobody has chosen {item!r} yet, and it shares no word or attribute with another "
            "item, so nothing is known to be like it."
        )
    scores[number] = scores[ranker.filters.excluded(request)] = EXCLUDED
    best = top_k(scores, request.offset + request.k)[request.offset :]
    names, titles = ranker.items.names[best].tolist(), ranker.catalogue.titles[best].tolist()
    return Ranking(names, titles, scores[best].tolist(), source="item", matches=len(best))
