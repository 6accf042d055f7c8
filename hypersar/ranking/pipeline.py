"""batch → retrieve → features → rerank → rules → page

Python, the command, the server, early stopping and evaluation all rank by `run`, and the reranker
is trained on what its first two stages give. `page.py` applies a request's own rules.
"""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hypersar.ranking import indexed_stage
from hypersar.ranking.batching import Asked, ask_one
from hypersar.ranking.features import compute_features
from hypersar.ranking.first_stage import FirstStage
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.ranking.reranker import KINDS
from hypersar.ranking.retrieval import (
    FIRST_STAGE_PLACES,
    just_below,
    retrieve,
    tail_lowering,
    with_tail,
)
from hypersar.rules.critiques.base import State, critiques_of
from hypersar.rules.exact_title import lift_exact_titles
from hypersar.rules.listing import Entries, Relevance
from hypersar.rules.new_items import lift_new_items
from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Candidates, Hits
from hypersar.signals.matches import Matches
from hypersar.util.cores import one_blas_thread
from hypersar.util.top import EXCLUDED, PADDING, picked, ranks_in_rows, top_of_rows


@dataclass(frozen=True)
class Ranked:
    """A batch's ranking, before the requests' own rules.

    reranked, head: The head as the reranker scored it, and after the rules that always hold.
    candidates: The head and its tail, or the whole catalogue in its own order if it `is_whole`.
    rest: The first stage of all but the head.
    """

    ranker: Ranker
    asked: Asked
    reranked: Candidates
    head: Candidates
    candidates: Candidates
    rest: FirstStage
    matches: Matches
    is_whole: bool = False

    def relevance(self, row: int) -> Relevance:
        """Return one request's order, from which its rules can reach any item."""
        items, scores = self.candidates.items[row], self.candidates.scores[row]
        if self.is_whole:
            return Relevance.of_scores(scores, indexed_stage.POOL_DEPTH)
        return Relevance(
            self.rest.eligible[row],
            Entries(items, scores)[items != PADDING].best_first(),
            lambda others: self.rest.at(others[None], row)[0],
            just_below(self.candidates)[row, 0],
            self._lowering[row, 0],
        )

    def matching(self, row: int) -> np.ndarray:
        """Return a mark for each item that may be shown, and that answers a request."""
        shown = self.candidates.scores[row] > EXCLUDED if self.is_whole else self.rest.eligible[row]
        return shown if self.matches.any_will_do[row] else shown & self.matches.everywhere[row]

    @cached_property
    def _lowering(self) -> np.ndarray:
        return tail_lowering(self.head, self.rest)

    def top(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return [B, k] items, best first and with PADDING, and their scores."""
        best = top_of_rows(self.candidates.scores, min(k, len(self.ranker.items)))
        return picked(self.candidates.items, best), picked(self.candidates.scores, best, EXCLUDED)

    def ranks(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return the place, from 1, that each item would have on its row's pages, or 0 for none.

        The candidates must be the head alone. Below it, items are counted and not retrieved.
        """
        head, ranks = self.candidates, np.empty(len(rows), np.int32)
        is_there = head.items[rows] == items[:, None]
        inside = is_there.any(axis=1)
        ranks[inside] = ranks_in_rows(head.scores, rows[inside], is_there[inside].argmax(axis=1))
        below = self.rest.ranks(rows[~inside], items[~inside])
        ranks[~inside] = np.where(below > 0, below + head.mask.sum(axis=1)[rows[~inside]], 0)
        return ranks


def run(ranker: Ranker, asked: Asked, to_the_end: bool = False) -> Ranked:
    """Rank as deep as the requests' pages go, or `to_the_end` of the catalogue."""
    batch, requests = asked.batch, asked.requests
    head, rest = retrieve(ranker, asked)
    if (reranker := ranker.rerankers.get(KINDS[batch.is_search])) is not None:
        head = reranker(head, compute_features(ranker.signals, ranker.weights, batch, head))
    matches, reranked = _matches(ranker, batch, head.hits), head
    if batch.is_search:
        head = lift_exact_titles(head, matches)
    else:
        head = lift_new_items(head, ranker.new_item_boost, FIRST_STAGE_PLACES)
    # A critique may lift any item.
    is_whole = to_the_end or any(len(one.like) or len(one.dislike) for one in requests)
    if is_whole:
        candidates = _critiqued(ranker, asked, with_tail(head, rest, None))
    else:
        candidates = with_tail(head, rest, max(map(_depth, requests)))
    return Ranked(ranker, asked, reranked, head, candidates, rest, matches, is_whole)


def _depth(request: Request) -> int:
    """A request's rules start from all that is retrieved with no scan, and go on by themselves."""
    return indexed_stage.POOL_DEPTH if request.steering.reorders else request.offset + request.k


def _matches(ranker: Ranker, batch: Batch, hits: Hits) -> Matches:
    """With no query, any item will do."""
    any_will_do = np.full(len(batch), not batch.is_search)
    if batch.is_search and ranker.scorer is not None and not ranker.counts_clicks:
        # Nothing else says what people mean by a word, so the model is taken at its word.
        any_will_do[:] = list(map(ranker.scorer.understands, batch.contexts))
    return Matches(ranker.signals, batch, hits, any_will_do)


def run_one(ranker: Ranker, request: Request) -> Ranked:
    # BLAS's threads spin after a product, which slows an encoder's next pass fourfold.
    with one_blas_thread if ranker.reader.encoder else nullcontext():
        return run(ranker, ask_one(ranker, request))


def open_conversation(ranker: Ranker, request: Request) -> tuple[Ranked, State]:
    """Rank the whole catalogue for one request, as the state from which critiques go on."""
    ranked = run(ranker, ask_one(ranker, request), to_the_end=True)
    return ranked, State.begin(ranked.asked.batch.contexts[0].user, ranked.candidates.scores[0])


def _critiqued(ranker: Ranker, asked: Asked, every: Candidates) -> Candidates:
    """Return every item in the catalogue's order, with the requests' likes and dislikes applied."""
    # Padding lands in a spare last column.
    scores = np.full((len(every.items), len(ranker.items) + 1), EXCLUDED, np.float32)
    np.put_along_axis(scores, every.items, every.scores, axis=1)
    scores = scores[:, :-1]
    for row, request, context in zip(scores, asked.requests, asked.batch.contexts, strict=True):
        row[:] = critiqued(ranker, request, context.user, row)
    return Candidates(np.broadcast_to(np.arange(scores.shape[1]), scores.shape), scores, every.hits)


def critiqued(ranker: Ranker, request: Request, user: int, scores: np.ndarray) -> np.ndarray:
    """Return every item's score after a request's likes and dislikes."""
    if not (critiques := critiques_of(ranker.keyphrases, request.like, request.dislike)):
        return scores
    return ranker.critiquers["default"].apply(State.begin(user, scores.copy()), critiques).scores
