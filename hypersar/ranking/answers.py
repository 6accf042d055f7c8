"""The end of the path: a block's best items, with an account of how they were found."""

from collections.abc import Sequence

import numpy as np

from hypersar.ranking.matching import answers
from hypersar.ranking.path import Block, in_blocks, score_one
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.signals.context import Context
from hypersar.util.top import NOTHING, top_of_lines

PERSONAL = ("own", "neighbours", "content")


def rank(ranker: Ranker, request: Request) -> Ranking:
    return rankings(score_one(ranker, request))[0]


def rank_many(ranker: Ranker, requests: Sequence[Request]) -> list[Ranking]:
    # Requests with one query share its evidence if they are in one block.
    order = sorted(range(len(requests)), key=lambda place: requests[place].query)
    found: dict[int, Ranking] = {}
    for places, ranked in in_blocks(
        ranker, (requests[n] for n in order), lambda b: (b.places, rankings(b))
    ):
        found.update(zip((order[place] for place in places), ranked, strict=True))
    return [found[place] for place in range(len(found))]


def rankings(block: Block) -> list[Ranking]:
    ranker = block.ranker
    best = top_of_lines(block.scores, max(one.offset + one.k for one in block.requests))
    answering, sizes = answers_query(block, best), (best != NOTHING).sum(axis=1).tolist()
    items, titles = ranker.items.names[best].tolist(), ranker.catalogue.titles[best].tolist()
    scores, found = np.take_along_axis(block.scores, best, axis=1).tolist(), []
    reads_keywords = ranker.scorer is None or ranker.scorer.uses_query or "clicks" in ranker.signals
    for line, (request, context) in enumerate(
        zip(block.requests, block.contexts.each, strict=True)
    ):
        shown, query = (
            slice(request.offset, min(request.offset + request.k, sizes[line])),
            context.query,
        )
        is_stored = len(context.past.items) > 0 and ranker.histories.has_rows(request.user)
        unknown = query.unknown if reads_keywords else query.typed
        found.append(
            Ranking(
                items[line][shown],
                titles[line][shown],
                scores[line][shown],
                source=_source(block, context, is_stored, bool(answering[line].any())),
                matches=int(answering[line, shown].sum()),
                unknown_words=[w for w in dict.fromkeys(unknown) if w not in query.matched],
                guessed_words=[text for text in query.guessed if " " not in text],
                corrections=dict(query.corrections),
                unknown_items=[item for item in request.history if ranker.items.number(item) < 0],
                unknown_user=request.user is not None and not is_stored,
                set_aside=_set_aside(block, line, best[line]) if len(request.dislike) else [],
                is_search=query.is_search,
            )
        )
    return found


def answers_query(block: Block, best: np.ndarray) -> np.ndarray:
    """A model with no signals is taken at its word. With no query, any item will do."""
    present, scorer = best != NOTHING, block.ranker.scorer
    if not block.contexts.is_search:
        return present
    answering = answers(block.evidence, best)
    if scorer is not None and "clicks" not in block.ranker.signals:
        answering[[scorer.understands(context) for context in block.contexts.each]] = True
    return answering & present


def _source(block: Block, context: Context, is_stored: bool, is_answered: bool) -> str:
    scorer, is_search = block.ranker.scorer, context.query.is_search
    if scorer is not None:
        is_personal = scorer.is_personal(context)
    else:
        reads_pasts = any(block.owners.get(name) in PERSONAL for name in block.ranker.blend.weights)
        is_personal = (
            reads_pasts and len(context.past.items) > 0 and not (is_search and is_answered)
        )
    if is_personal:
        return "user" if is_stored else "history"
    understood = scorer is not None and scorer.understands(context)
    has_words = bool(context.query.matched)
    return "query" if is_search and (is_answered or understood or has_words) else "popularity"


def _set_aside(block: Block, line: int, best: np.ndarray) -> list[str]:
    """Return the titles that the query names, and that a dislike keeps out of the answer."""
    if (names := block.lines("name")) is None or np.isin(
        named := names.columns_of(line), best
    ).any():
        return []
    keyphrases, titles = block.ranker.keyphrases, block.ranker.catalogue.titles
    disliked = {keyphrases.names[keyphrases.number(k)] for k in block.requests[line].dislike}
    return list(dict.fromkeys(titles[i] for i in named[:10] if disliked & {*keyphrases.of_item(i)}))
