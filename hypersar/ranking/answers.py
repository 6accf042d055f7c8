"""Answers: a batch's pages, with an account of how they were found."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from hypersar.ranking.batching import Asked, in_batches
from hypersar.ranking.filters import hiding
from hypersar.ranking.page import Page, Rules
from hypersar.ranking.pipeline import Ranked, run, run_one
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.rules.listing import Entries
from hypersar.signals.base import SIGNALS
from hypersar.signals.batch import Context
from hypersar.signals.history import NO_ITEMS
from hypersar.signals.text import NAME
from hypersar.text.queries import Query
from hypersar.util.top import PADDING, top_k

MOST_NAMED = 5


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
    ranker, requests, pages = ranked.ranker, ranked.asked.requests, _pages(ranked)
    best = np.full((len(pages), max(len(page.entries) for page in pages)), PADDING)
    for own, page in zip(best, pages, strict=True):
        own[: len(page.entries)] = page.entries.items
    answering, names = ranked.matches.at(best), ranker.items.names
    items, titles = names[best].tolist(), ranker.catalogue.titles_of(best).tolist()
    reads_keywords = ranker.scorer is None or ranker.scorer.uses_query or ranker.counts_clicks
    found = []
    for row, (request, context, page) in enumerate(
        zip(requests, ranked.asked.batch.contexts, pages, strict=True)
    ):
        shown, query = slice(request.offset, len(page.entries)), context.query
        is_stored = len(context.history.items) > 0 and ranker.histories.has_rows(request.user)
        is_answered = bool(page.total or answering[row].any())
        unknown, guessed = _unread_words(query, reads_keywords)
        found.append(
            Ranking(
                items[row][shown],
                titles[row][shown],
                page.entries.scores[shown].tolist(),
                source=_source(ranker, context, is_stored, is_answered),
                matches=int(answering[row, shown].sum()),
                unknown_words=unknown,
                guessed_words=guessed,
                excluded_words=list(query.excluded),
                corrections=dict(query.corrections),
                unknown_items=request.unknown_items(ranker.items),
                unknown_user=request.user is not None and not is_stored,
                set_aside=_set_aside(ranked, row, page.entries.items)
                if len(request.dislike)
                else [],
                is_search=query.is_search,
                hidden_by=_hidden_by(ranked, row, is_answered) if request.where else {},
                **page.facts(names),
            )
        )
    return found


def _pages(ranked: Ranked) -> list[Page]:
    requests, pages, shared = ranked.asked.requests, [], dict[int, Rules]()
    best, scores = ranked.top(max(one.offset + one.k for one in requests))
    sizes = (best != PADDING).sum(axis=1).tolist()
    for row, request in enumerate(requests):
        steering = request.steering
        entries = Entries(best[row], scores[row])[: min(sizes[row], request.offset + request.k)]
        if not (steering.reorders or steering.total or steering.facets):
            pages.append(Page(entries))
            continue
        if id(steering) not in shared:
            shared[id(steering)] = Rules(ranked.ranker.columns, steering)
        rules, matching = shared[id(steering)], cache(partial(ranked.matching, row))
        if steering.reorders:
            pages.append(rules.page(request, ranked.relevance(row), matching))
        else:
            pages.append(Page(entries, *rules.counted(matching)))
    return pages


def _unread_words(query: Query, reads_keywords: bool) -> tuple[list[str], list[str]]:
    """Return the words that played no part, and those that only an embedder could read."""
    unknown = dict.fromkeys(query.unknown if reads_keywords else query.corrected)
    unmatched = [word for word in unknown if word not in query.matched]
    guessed = [text for text in query.guessed if " " not in text]
    if query.vector is None:
        return unmatched, guessed
    return [], list(dict.fromkeys(guessed + unmatched))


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
    if not len(named := _named(ranked, row)) or np.isin(named, best).any():
        return []
    without = replace(ranked.asked.requests[row], dislike=())
    shown = _pages(run_one(ranked.ranker, without))[0].entries.items
    return _titles(ranked.ranker, named[np.isin(named, shown)])


def _hidden_by(ranked: Ranked, row: int, is_answered: bool) -> dict[str, list[str]]:
    """Return, by filter, the titles that the query names, or if no match is left its matches."""
    ranker, sought = ranked.ranker, _named(ranked, row)
    is_settled = len(sought) or is_answered or ranked.matches.any_will_do[row]
    if not (is_settled or ranked.matching(row).any()):
        sought = np.flatnonzero(ranked.matches.everywhere[row])
    hidden = hiding(ranker.columns, ranked.asked.requests[row], sought)
    return {name: _titles(ranker, items) for name, items in hidden.items()}


def _named(ranked: Ranked, row: int) -> np.ndarray:
    names = ranked.candidates.hits.get(NAME)
    return NO_ITEMS if names is None else names.everywhere().columns_of(row)


def _titles(ranker: Ranker, items: np.ndarray) -> list[str]:
    """Return the titles of the most popular few, or else their ids."""
    items = items[top_k(ranker.popularity[items], MOST_NAMED)]
    pairs = zip(ranker.catalogue.titles_of(items), ranker.items.names[items], strict=True)
    return list(dict.fromkeys(title or name for title, name in pairs))
