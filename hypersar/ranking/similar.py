"""The items most like one."""

import numpy as np

from hypersar.ranking.indexed_stage import SCANNED, index_queries
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.signals.content import Content
from hypersar.signals.history import NO_ITEMS
from hypersar.signals.scorers.base import shared_users
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.errors import HypersarError
from hypersar.util.top import EXCLUDED, PADDING, top_k

# So many come from the index. Pages past them come from a scan of all the others.
FROM_THE_INDEX = 100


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
    number, depth = ranker.item_number(item), request.offset + request.k
    eligible = ranker.filters.passing(request).copy()
    eligible[number] = False
    best, scores = _best(
        ranker, number, _nominees(ranker, number, eligible), min(depth, FROM_THE_INDEX)
    )
    if len(best) < depth:
        eligible[best] = False
        further = _best(ranker, number, np.flatnonzero(eligible), depth - len(best))
        best, scores = map(np.concatenate, zip((best, scores), further, strict=True))
    if not (len(best) or len(_best(ranker, number, np.arange(len(eligible)), 1)[0])):
        raise HypersarError(
            f"Nobody has chosen {item!r} yet, and it shares no word or attribute with another "
            "item, so nothing is known to be like it."
        )
    best, scores = best[request.offset :], scores[request.offset :]
    names, titles = ranker.items.names[best].tolist(), ranker.catalogue.titles_of(best).tolist()
    return Ranking(names, titles, scores.tolist(), source="item", matches=len(best))


def _best(ranker: Ranker, item: int, others: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    scores = likeness(ranker, item, others) if len(others) else np.zeros(0, np.float32)
    best = top_k(scores, k)
    return others[best], scores[best]


def _nominees(ranker: Ranker, item: int, eligible: np.ndarray) -> np.ndarray:
    """Return the items that the vector index finds, or none if it finds too few to be trusted."""
    index, scorer = ranker.item_index, ranker.scorer
    if not (index and index.vectors and isinstance(scorer, DotScorer) and ranker.has_vector[item]):
        return NO_ITEMS
    if np.count_nonzero(eligible) <= SCANNED:
        return NO_ITEMS
    query = index_queries(scorer.items[[item]], "similar")
    found = index.nearest(index.vectors, "similar", query, eligible[None])[0]
    return NO_ITEMS if found[FROM_THE_INDEX - 1] == PADDING else np.unique(found[found != PADDING])
