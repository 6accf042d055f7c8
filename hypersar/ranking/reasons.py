"""Why each item is in a ranking, in terms that a person can check."""

from itertools import accumulate
from typing import Any

import numpy as np

from hypersar.ranking.path import Block
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking
from hypersar.ranking.similar import likeness
from hypersar.signals.context import REMEMBERED, Context
from hypersar.signals.neighbours import Neighbours
from hypersar.text.attributes import labels
from hypersar.text.spelling import BEGINNINGS_FROM
from hypersar.text.terms import STOP_WORDS, stem, terms
from hypersar.text.tokenise import words
from hypersar.util.sparse import columns_of

NEAREST, CLOSE_COSINE, CLOSE_NEIGHBOURS, NEIGHBOURS_COSINE = 2, 0.7, 10, 0.4
# A keyphrase describes an item if it is on this share of the item's labelled rows.
TELLING_SHARE = 0.05
# A reason is given where the evidence of that name is above the value.
REASONS = {
    "Often chosen after this search": ("clicks", 0.1),
    "You chose this before": ("times chosen", 0.0),
    "Often chosen next": ("after the last", 0.15),
    "Trending": ("trend", 0.7),
    "New": ("new", 0.0),
}


def reasons(block: Block, ranking: Ranking) -> list[dict[str, Any]]:
    """Explain the answer to a block of one request.

    Each item gets its `keyphrases`, the query words that it `matches`, the person's own items that
    it is `near`, and the other `reasons` that the signals give.
    """
    ranker, context = block.ranker, block.contexts.each[0]
    items = ranker.items.known(ranking.items)
    holds = {
        text: block.evidence[name].at(items[None])[0] > least
        for text, (name, least) in REASONS.items()
        if name in block.evidence
    }
    typed = [context.query.corrections.get(word, word) for word in words(context.query.text)]
    asked = [word for word in dict.fromkeys(typed) if word not in STOP_WORDS]
    is_personal = ranking.source in ("user", "history")
    described = labels(ranker.catalogue.take(items)) if asked else [[]] * len(items)
    return [
        {
            "keyphrases": ranker.keyphrases.of_item(item),
            "matches": _matches(ranker, item, described[place], asked) if asked else [],
            "near": list(map(ranker.titled, _near(ranker, item, context))) if is_personal else [],
            "reasons": [text for text, held in holds.items() if held[place]],
        }
        for place, item in enumerate(items.tolist())
    ]


def _matches(ranker: Ranker, item: int, attributes: list[str], asked: list[str]) -> list[str]:
    counts = ranker.keyphrases.by_item[[item]]
    telling = counts.indices[counts.data >= TELLING_SHARE * counts.data.sum()]
    own = [ranker.catalogue.text_of(item), *attributes]
    spelt = terms(" ".join(own))
    stems = set(map(stem, spelt + terms(" ".join(ranker.keyphrases.names[k] for k in telling))))
    joined, starts = "".join(spelt), list(accumulate(map(len, spelt), initial=0))

    def has(term: str) -> bool:
        is_long = len(term) >= BEGINNINGS_FROM and ranker.index is not None
        is_part = is_long and ranker.index.number(term) < 0  # type: ignore[union-attr]
        return stem(term) in stems or (is_part and any(joined.startswith(term, n) for n in starts))

    return [word for word in asked if all(map(has, terms(word)))]


def _near(ranker: Ranker, item: int, context: Context) -> np.ndarray:
    """Of the person's items, those that the model or the counts put right beside this one."""
    own = np.setdiff1d(context.past.items[-REMEMBERED:], item)
    own = own[ranker.catalogue.listed[own]]
    cosines = likeness(ranker, item, own)
    is_close = cosines >= CLOSE_COSINE
    if isinstance(neighbours := ranker.signals.get("neighbours"), Neighbours):
        span = slice(*neighbours.alike.indptr[item : item + 2])
        strongest = np.argsort(-neighbours.alike.data[span], kind="stable")[:CLOSE_NEIGHBOURS]
        is_close |= np.isin(own, columns_of(neighbours.alike, item)[strongest]) & (
            cosines >= NEIGHBOURS_COSINE
        )
    return own[is_close][np.argsort(-cosines[is_close], kind="stable")[:NEAREST]]
