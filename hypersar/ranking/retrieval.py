"""Stage 1: find each request's candidates among the items that it may be shown."""

import numpy as np

from hypersar.ranking.batching import Asked
from hypersar.ranking.exact_stage import ExactStage
from hypersar.ranking.filters import passing
from hypersar.ranking.first_stage import FirstStage
from hypersar.ranking.indexed_stage import IndexedStage
from hypersar.ranking.ranker import Ranker
from hypersar.signals.candidates import Candidates, Hits
from hypersar.util.compiled import compiled
from hypersar.util.scratch import scratch
from hypersar.util.top import EXCLUDED, PADDING

# The head is what gets reranked. Its first places go by the first-stage score. The features that
# retrieve then take turns to offer their best, and the first stage fills what is left.
HEAD_SIZE, FIRST_STAGE_PLACES, OFFERED_EACH = 128, 64, 32


def retrieve(ranker: Ranker, asked: Asked) -> tuple[Candidates, FirstStage]:
    """Return the head with its first-stage scores, and the first stage of the other items."""
    hits = ranker.signals.retrieve(asked.batch)
    kind = IndexedStage if asked.batch.item_index else ranker.exact_stage or ExactStage
    first_stage = kind(ranker, asked.batch, hits, eligible := _eligible(ranker, asked, hits))
    items = best = first_stage.top(HEAD_SIZE)
    if offers := [hits[one].top(OFFERED_EACH, eligible)[0] for one in hits if one.retrieves]:
        in_turns = np.stack(offers, axis=2).reshape(len(best), -1)
        offered = np.hstack([best[:, :FIRST_STAGE_PLACES], in_turns, best[:, FIRST_STAGE_PLACES:]])
        items = _first_distinct(offered, best.shape[1], scratch(len(ranker.items))[1])
    head = Candidates(items, first_stage.at(items), hits)
    first_stage.exclude(items)
    return head, first_stage


def with_tail(head: Candidates, rest: FirstStage, depth: int | None) -> Candidates:
    """Follow the head by the next items in first-stage order, to a `depth` or to the end.

    Their scores are lowered alike. One that an index missed gets no more than those before it.
    """
    if depth is not None and depth <= head.items.shape[1]:
        return head
    lowering = tail_lowering(head, rest)
    for items, scores in rest.tiers(None if depth is None else depth - head.items.shape[1]):
        scores = np.minimum(scores - lowering, just_below(head))
        head = Candidates(
            np.hstack([head.items, items]), np.hstack([head.scores, scores]), head.hits
        )
    return head


def tail_lowering(head: Candidates, rest: FirstStage) -> np.ndarray:
    """Return what it takes, [B, 1], to put the best of the other items below the head."""
    return (rest.at(rest.top(1)) - just_below(head)).clip(0)


def just_below(candidates: Candidates) -> np.ndarray:
    least = candidates.scores.min(axis=1, keepdims=True, where=candidates.mask, initial=np.inf)
    return np.nextafter(least, np.float32(EXCLUDED))


def _eligible(ranker: Ranker, asked: Asked, hits: Hits) -> np.ndarray:
    """Leave out what is filtered or ruled out, what the person rejected, and what they have."""
    eligible = np.empty((len(asked.requests), len(ranker.items)), bool)
    passes: dict[tuple[int, ...], np.ndarray] = {}
    people = zip(asked.requests, asked.batch.contexts, _had(ranker, asked, hits), strict=True)
    for row, (request, context, had) in zip(eligible, people, strict=True):
        # The requests of a batch share their filters.
        key = id(request.where or None), id(request.allow), id(request.deny)
        if key not in passes:
            passes[key] = passing(ranker.columns, request)
        row[:] = passes[key]
        row[np.concatenate([*context.query.ruled_out, had])] = False
    return eligible


def _had(ranker: Ranker, asked: Asked, hits: Hits) -> list[np.ndarray]:
    """Return each user's rejected items, and the seen items that are not to be shown again.

    A search still finds one that it names, unless it asks for none that was seen.
    """
    policies = [request.include_seen for request in asked.requests]
    had = [
        context.rejected
        if (ranker.shows_seen if policy is None else policy)
        else np.append(context.rejected, context.history.had)
        for policy, context in zip(policies, asked.batch.contexts, strict=True)
    ]
    if not (asked.batch.is_search and (longest := max(map(len, had)))):
        return had
    padded = np.full((len(had), longest), PADDING, np.int64)
    for row, items in zip(padded, had, strict=True):
        row[: len(items)] = items
    named = zip(policies, had, ranker.signals.are_named(asked.batch, hits, padded), strict=True)
    return [items if policy is False else items[~own[: len(items)]] for policy, items, own in named]


@compiled()
def _first_distinct(offered: np.ndarray, count: int, taken: np.ndarray) -> np.ndarray:
    items = np.full((len(offered), count), PADDING, np.int64)
    for row in range(len(offered)):
        size = 0
        for item in offered[row]:
            if size < count and item != PADDING and not taken[item]:
                items[row, size], taken[item] = item, True
                size += 1
        for item in items[row, :size]:
            taken[item] = False
    return items
