"""Why each item is in a ranking, in terms that a person can check."""

from itertools import accumulate
from typing import Any

import numpy as np

from hypersar.ranking.pipeline import Ranked
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.ranking.similar import likeness
from hypersar.rules.critiques.base import critiques_of
from hypersar.signals.batch import LONGEST_HISTORY, Context
from hypersar.signals.history import NO_ITEMS
from hypersar.signals.neighbours import Neighbours
from hypersar.text.attributes import labels
from hypersar.text.index import SHORTEST_PREFIX
from hypersar.text.terms import STOP_WORDS, fold, terms
from hypersar.util.sparse import columns_of

NEAREST, CLOSE_COSINE, CLOSE_NEIGHBOURS, NEIGHBOURS_COSINE = 2, 0.7, 10, 0.4
SOME_COSINE = 0.2
# A keyphrase describes an item if it is on this share of the item's labelled rows.
TELLING_SHARE = 0.05


def reasons(ranked: Ranked, ranking: Ranking) -> list[dict[str, Any]]:
    """Explain the answer to a batch of one request.

    Each item gets whether it `answers` the query, the query words that it `matches`, the person's
    own items that it is `near`, and the other `reasons`: of rules first, and then of the signals.
    """
    ranker, batch = ranked.ranker, ranked.asked.batch
    context, items = batch.contexts[0], ranker.items.known(ranking.items)
    asked = [word for word in dict.fromkeys(context.query.corrected) if word not in STOP_WORDS]
    is_personal = ranking.source in ("user", "history")
    texts, lifted = _texts(ranker, items) if asked else [], _lifted(ranked)
    of_rules = steering_reasons(ranker, ranked.asked.requests[0], ranking)
    of_signals, answers = _of_signals(ranked, items), ranked.matches.at(items[None])[0].tolist()
    found = []
    for place, item in enumerate(items.tolist()):
        compared = _compared(ranker, item, context) if is_personal else None
        near = _near(ranker, item, *compared) if compared else NO_ITEMS
        matches = _matches(ranker, item, texts[place], asked) if asked else []
        said = list(
            filter(None, dict.fromkeys([*of_rules[place], lifted.get(item), *of_signals[place]]))
        )
        if compared and not (len(near) or matches or said):
            said = [_nearest(ranker, item, *compared)]
        why = {"matches": matches, "near": list(map(ranker.titled, near)), "reasons": said}
        found.append(why | {"answers": answers[place]})
    return found


def steering_reasons(ranker: Ranker, request: Request, ranking: Ranking) -> list[list[str]]:
    """Return, for each item, what the request's rules and critiques did to it."""
    keyphrases, items = ranker.keyphrases, ranker.items.known(ranking.items)
    said = [list(ranking.moved.get(item, ())) for item in ranking.items]
    for keyphrase, liked in critiques_of(keyphrases, request.like, request.dislike):
        how = "You asked for more" if liked else "You asked for less"
        for place in np.flatnonzero(np.isin(items, ranker.critiquers["default"].having(keyphrase))):
            said[place].append(f"{how} {keyphrases.names[keyphrase]}")
    return said


def _lifted(ranked: Ranked) -> dict[int, str]:
    """Return the items that a rule for exact titles or new items has lifted."""
    items = ranked.head.items[ranked.head.scores > ranked.reranked.scores].tolist()
    why = "the search names it" if ranked.asked.batch.is_search else "it is new"
    return dict.fromkeys(items, f"Lifted, as {why}")


def _of_signals(ranked: Ranked, items: np.ndarray) -> list[list[str]]:
    ranker, batch = ranked.ranker, ranked.asked.batch
    values = {feature: rows.at(items[None]) for feature, rows in ranked.candidates.hits.items()}
    values |= ranker.signals.compute(batch, items[None])
    told: list[list[str]] = [[] for _ in items]
    for signal in ranker.signals:
        for feature in (one for one in signal.features if one.reason and one in values):
            holds = np.broadcast_to(values[feature][0] > feature.reason_above, len(items))
            for place in np.flatnonzero(holds):
                own = batch.contexts[0], items[place], ranker.catalogue.titles
                told[place].append(signal.reason(feature, *own))
    return told


def _texts(ranker: Ranker, items: np.ndarray) -> list[str]:
    described = ranker.analyser.readable(ranker.catalogue.take(items))
    return [
        " ".join([described.text_of(n), *own]) for n, own in enumerate(labels(described).lists())
    ]


def _matches(ranker: Ranker, item: int, text: str, asked: list[str]) -> list[str]:
    counts, analyser, index = ranker.keyphrases.by_item[[item]], ranker.analyser, ranker.index
    telling = counts.indices[counts.data >= TELLING_SHARE * counts.data.sum()]
    spelt, stem = terms(text), (index or analyser).stem
    labelled = terms(" ".join(ranker.keyphrases.names[k] for k in telling))
    stems, folded = set(map(stem, analyser.item_terms(spelt + labelled))), list(map(fold, spelt))
    joined, starts = "".join(folded), list(accumulate(map(len, folded), initial=0))

    def has(term: str) -> bool:
        is_part = len(term) >= SHORTEST_PREFIX and index is not None and index.number(term) < 0
        begins = is_part and any(joined.startswith(fold(term), n) for n in starts)
        return stem(term) in stems or begins

    return [word for word in asked if all(map(has, analyser.query_terms(terms(word))))]


def _near(ranker: Ranker, item: int, own: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Of the person's items, those that the model or the counts put right beside this one."""
    is_close = cosines >= CLOSE_COSINE
    if isinstance(neighbours := ranker.signals.by_tag.get(Neighbours.tag), Neighbours):
        span = slice(*neighbours.knn.indptr[item : item + 2])
        strongest = np.argsort(-neighbours.knn.data[span], kind="stable")[:CLOSE_NEIGHBOURS]
        is_close |= np.isin(own, columns_of(neighbours.knn, item)[strongest]) & (
            cosines >= NEIGHBOURS_COSINE
        )
    return own[is_close][np.argsort(-cosines[is_close], kind="stable")[:NEAREST]]


def _nearest(ranker: Ranker, item: int, own: np.ndarray, cosines: np.ndarray) -> str:
    """Say what there is to say of an item that is close to none of the person's."""
    if cosines.max(initial=0) < SOME_COSINE:
        return "Chosen by other people" if ranker.popularity[item] else "New"
    nearest = ranker.titled(own[cosines.argmax()])
    return f"Somewhat like your {nearest['title'] or nearest['item']}"


def _compared(ranker: Ranker, item: int, context: Context) -> tuple[np.ndarray, np.ndarray]:
    """Return the person's other items, and their cosines with this one."""
    own = np.setdiff1d(context.history.items[-LONGEST_HISTORY:], item)
    own = own[ranker.catalogue.listed[own]]
    return own, likeness(ranker, item, own)
