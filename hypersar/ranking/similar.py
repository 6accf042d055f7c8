"""The items most like one."""

import numpy as np

from hypersar.ranking.filters import passing
from hypersar.ranking.indexed_stage import SCANNED, index_queries
from hypersar.ranking.page import Rules
from hypersar.ranking.pipeline import critiqued
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.rules.listing import Entries, Relevance
from hypersar.signals.content import Content
from hypersar.signals.history import NO_ITEMS
from hypersar.signals.scorers.base import shared_users
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.errors import HypersarError
from hypersar.util.top import EXCLUDED, PADDING

# So many come from the index. Pages past them come from a scan of all the others.
FROM_THE_INDEX = 100
# For boosts and diversity. It is the temperature at which a model usually reads cosines as odds.
COSINE_PER_LOG_ODDS = 0.2
LEAST_COSINE = -1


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
    """Any item of which a likeness is known counts as a match."""
    number, rules = ranker.item_number(item), Rules(ranker.columns, request.steering)
    relevance = _relevance(ranker, number, request)
    page = rules.page(request, relevance, lambda: relevance.eligible)
    if not (len(page.entries) or (_likeness_of_all(ranker, number) > EXCLUDED).any()):
        raise HypersarError(
            f"Nobody has chosen {item!r} yet, and it shares no word or attribute with another "
            "item, so nothing is known to be like it."
        )
    shown, names = page.entries[request.offset :], ranker.items.names
    return Ranking(
        names[shown.items].tolist(),
        ranker.catalogue.titles_of(shown.items).tolist(),
        shown.scores.tolist(),
        source="item",
        matches=len(shown),
        unknown_items=request.unknown_items(ranker.items),
        **page.facts(names),
    )


def _relevance(ranker: Ranker, item: int, request: Request) -> Relevance:
    eligible = passing(ranker.columns, request).copy()
    eligible[item], pinned = False, ranker.items.known(request.steering.pin)
    # A pin holds also for an item of which no likeness is known.
    pinned = pinned[eligible[pinned]]

    def compare(others: np.ndarray) -> np.ndarray:
        return likeness(ranker, item, others).clip(LEAST_COSINE)

    # A critique may lift any item.
    is_critiqued = len(request.like) or len(request.dislike)
    if not is_critiqued and len(nominees := _nominees(ranker, item, eligible)):
        front = Entries(nominees, compare(nominees)).best_first()[:FROM_THE_INDEX]
        eligible &= ranker.has_vector
        eligible[pinned] = True
        return Relevance(eligible, front, compare, front.scores[-1], unit=COSINE_PER_LOG_ODDS)
    scores = _likeness_of_all(ranker, item, eligible)
    scores[pinned] = scores[pinned].clip(LEAST_COSINE)
    scores = critiqued(ranker, request, -1, scores)
    return Relevance.of_scores(scores, request.offset + request.k, COSINE_PER_LOG_ODDS)


def _likeness_of_all(ranker: Ranker, item: int, among: np.ndarray | None = None) -> np.ndarray:
    scores = np.full(len(ranker.items), EXCLUDED, np.float32)
    if len(others := np.arange(len(scores)) if among is None else np.flatnonzero(among)):
        scores[others] = likeness(ranker, item, others)
    return scores


def _nominees(ranker: Ranker, item: int, eligible: np.ndarray) -> np.ndarray:
    """Return the items that the vector index finds, or none if it finds too few to be trusted."""
    index, scorer = ranker.item_index, ranker.scorer
    if not (index and index.vectors and isinstance(scorer, DotScorer) and ranker.has_vector[item]):
        return NO_ITEMS
    if np.count_nonzero(eligible) <= SCANNED:
        return NO_ITEMS
    query = index_queries(scorer.items[[item]], "similar")
    found = index.nearest(index.vectors, "similar", query, eligible[None])[0]
    if found[FROM_THE_INDEX - 1] == PADDING:
        return NO_ITEMS
    return np.unique(found[(found != PADDING) & ranker.has_vector[found]])
