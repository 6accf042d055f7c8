"""The page: a batch's best items, with an account of how they were found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hypersar.ranking.batching import Asked, in_batches
from hypersar.ranking.pipeline import Ranked, run, run_one
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.signals.base import SIGNALS
from hypersar.signals.batch import Context
from hypersar.signals.clicks import Clicks
from hypersar.signals.text import NAME
from hypersar.text.queries import Query
from hypersar.util.top import PADDING

MOST_SET_ASIDE = 10


def rank(ranker: Ranker, request: Request) -> Ranking:
    return rankings(run_one(ranker, request))[0]


def rank_many(ranker: Ranker, requests: Sequence[Request]) -> list[Ranking]:
    def answer(asked: Asked) -> dict[int, Ranking]:
        places = (order[place] for place in asked.places)
        return dict(zip(places, rankings(run(ranker, asked)), strict=True))

    # Requests with one query share its features if they are in one batch.
    order = sorted(range(len(requests)), key=lambda place: requests[place].query)
    found: dict[int, Ranking] = {}
    for part in in_batches(ranker, (requests[place] for place in order), answer):
        found |= part
    return [found[place] for place in range(len(found))]


def rankings(ranked: Ranked) -> list[Ranking]:
    ranker, requests = ranked.ranker, ranked.asked.requests
    best, scores = ranked.top(max(one.offset + one.k for one in requests))
    answering, sizes = answers_query(ranked, best), (best != PADDING).sum(axis=1).tolist()
    items, titles = ranker.items.names[best].tolist(), ranker.catalogue.titles_of(best).tolist()
    reads_keywords = ranker.scorer is None or ranker.scorer.uses_query or _counts_clicks(ranker)
    found = []
    for row, (request, context) in enumerate(
        zip(requests, ranked.asked.batch.contexts, strict=True)
    ):
        page, query = (
            slice(request.offset, min(request.offset + request.k, sizes[row])),
            context.query,
        )
        is_stored = len(context.history.items) > 0 and ranker.histories.has_rows(request.user)
        unknown, guessed = _unread_words(query, reads_keywords)
        found.append(
            Ranking(
                items[row][page],
                titles[row][page],
                scores[row, page].tolist(),
                source=_source(ranker, context, is_stored, bool(answering[row].any())),
                matches=int(answering[row, page].sum()),
                unknown_words=unknown,
                guessed_words=guessed,
                excluded_words=list(query.excluded),
                corrections=dict(query.corrections),
                unknown_items=[item for item in request.history if ranker.items.number(item) < 0],
                unknown_user=request.user is not None and not is_stored,
                set_aside=_set_aside(ranked, row, best[row]) if len(request.dislike) else [],
                is_search=query.is_search,
            )
        )
    return found


def answers_query(ranked: Ranked, items: np.ndarray) -> np.ndarray:
    """Return which of [B, k] items answer their query. With no query, any item will do."""
    ranker, batch, present = ranked.ranker, ranked.asked.batch, items != PADDING
    if not batch.is_search:
        return present
    answering = ranker.signals.are_matches(batch, ranked.candidates.hits, items)
    if ranker.scorer is not None and not _counts_clicks(ranker):
        # Nothing else says what people mean by a word, so the model is taken at its word.
        answering[[ranker.scorer.understands(context) for context in batch.contexts]] = True
    return answering & present


def _unread_words(query: Query, reads_keywords: bool) -> tuple[list[str], list[str]]:
    """Return the words that played no part, and those that only an embedder could read."""
    unknown = dict.fromkeys(query.unknown if reads_keywords else query.corrected)
    unmatched = [word for word in unknown if word not in query.matched]
    guessed = [text for text in query.guessed if " " not in text]
    if query.vector is None:
        return unmatched, guessed
    return [], list(dict.fromkeys(guessed + unmatched))


def _counts_clicks(ranker: Ranker) -> bool:
    return Clicks.tag in ranker.signals.by_tag


def _source(ranker: Ranker, context: Context, is_stored: bool, is_answered: bool) -> str:
    scorer, is_search = ranker.scorer, context.query.is_search
    if scorer is not None:
        is_personal = scorer.is_personal(context)
    else:
        reads_histories = any(SIGNALS[tag].is_personal for tag in ranker.signals.by_tag)
        is_personal = reads_histories and len(context.history.items) > 0
        is_personal &= not (is_search and is_answered)
    if is_personal:
        return "user" if is_stored else "history"
    understood = scorer is not None and scorer.understands(context)
    has_words = bool(context.query.matched) or context.query.vector is not None
    return "query" if is_search and (is_answered or understood or has_words) else "popularity"


def _set_aside(ranked: Ranked, row: int, best: np.ndarray) -> list[str]:
    """Return the titles that the query names, and that a dislike keeps out of the answer."""
    names = ranked.candidates.hits.get(NAME)
    if names is None or np.isin(named := names.everywhere().columns_of(row), best).any():
        return []
    request = ranked.asked.requests[row]
    without = run_one(ranked.ranker, replace(request, dislike=())).top(len(best))[0]
    hidden = named[np.isin(named, without)][:MOST_SET_ASIDE]
    return list(dict.fromkeys(ranked.ranker.catalogue.titles_of(hidden)))
