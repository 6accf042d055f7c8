"""batch → retrieve → features → rerank → rules → page

Python, the command, the server, early stopping and evaluation all rank by `run`, and the reranker
is trained on what its first two stages give. `answers` makes the page.
"""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from hypersar.ranking.batching import Asked, ask_one
from hypersar.ranking.features import compute_features
from hypersar.ranking.first_stage import FirstStage
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.ranking.reranker import KINDS
from hypersar.ranking.retrieval import FIRST_STAGE_PLACES, retrieve, with_tail
from hypersar.rules.critiques.base import State, critiques_of
from hypersar.rules.exact_title import lift_exact_titles
from hypersar.rules.new_items import lift_new_items
from hypersar.signals.candidates import Candidates
from hypersar.util.cores import one_blas_thread
from hypersar.util.top import EXCLUDED, picked, ranks_in_rows, top_of_rows


@dataclass(frozen=True)
class Ranked:
    """A batch's `candidates` with their final scores, and the first stage of the `rest`."""

    ranker: Ranker
    asked: Asked
    candidates: Candidates
    rest: FirstStage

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
    if batch.is_search:
        head = lift_exact_titles(batch, head, ranker.signals)
    else:
        head = lift_new_items(head, ranker.new_item_boost, FIRST_STAGE_PLACES)
    # A critique may lift any item.
    if to_the_end or any(len(request.like) or len(request.dislike) for request in requests):
        return Ranked(ranker, asked, _critiqued(ranker, asked, with_tail(head, rest, None)), rest)
    depth = max(request.offset + request.k for request in requests)
    return Ranked(ranker, asked, with_tail(head, rest, depth), rest)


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
        if critiques := critiques_of(ranker.keyphrases, request.like, request.dislike):
            opening = State.begin(context.user, row.copy())
            row[:] = ranker.critiquers["default"].apply(opening, critiques).scores
    return Candidates(np.broadcast_to(np.arange(scores.shape[1]), scores.shape), scores, every.hits)
