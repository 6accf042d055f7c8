"""Give a large catalogue its `ItemIndex`, doing as much work as matching exact retrieval takes."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np

from hypersar.ranking.answers import rank_many
from hypersar.ranking.indexed_stage import indexed_vectors
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Ranking, Request
from hypersar.ranking.similar import similar
from hypersar.signals.history import NO_ITEMS
from hypersar.signals.item_index import USES, ItemIndex
from hypersar.signals.scorers.dot import DotScorer, as_product
from hypersar.util.cores import in_threads
from hypersar.util.memory import release_memory
from hypersar.util.vector_index import VectorIndex, can_use_faiss
from hypersar.util.vectors import are_nonzero

logger = logging.getLogger(__name__)
# Work is doubled, at most so often, until a sample of requests keeps this share of its top tens.
RECALL, MOST_DOUBLINGS, SAMPLED_REQUESTS = 0.985, 7, 100
# When updates have changed more vectors than this, the index is built again.
MOST_CHANGED = 4096
Trial = Callable[[Ranker], list[Ranking]]


def with_item_index(ranker: Ranker, changed: np.ndarray = NO_ITEMS) -> Ranker:
    """Index a large catalogue, or record the `changed` vectors in the index that it has.

    An index that misses the recall target is discarded. The ranker's `exact_up_to`, which is saved
    with it, is then raised, so that updates and loads do not build the same index again.
    """
    scorer, index, most = ranker.scorer, ranker.item_index, ranker.exact_up_to
    if (
        most is None
        or len(ranker.items) <= most
        or not ranker.signals
        or (scorer and not as_product(scorer))
        or not can_use_faiss()
    ):
        return ranker
    if index is not None and bool(index.meanings) == _has_meanings(ranker):
        changed = np.union1d(
            index.changed, changed if index.vectors or index.meanings else NO_ITEMS
        )
        if len(changed) <= MOST_CHANGED:
            return replace(ranker, item_index=replace(index, changed=changed))
    exact = replace(ranker, item_index=None)
    index = ItemIndex(_of_vectors(exact), _of_meanings(exact))
    release_memory(len(ranker.items))
    index = _calibrated(exact, index)
    release_memory(len(ranker.items))
    found = ", ".join(f"{kind} {recall:.1%}" for kind, recall in index.recall.items())
    size = len(ranker.items)
    if min(index.recall.values()) < RECALL:
        logger.warning(
            "An index of the %s items found too little of exact retrieval's top ten (%s; the "
            "target is %s). Retrieval stays exact, and so is slower.",
            f"{size:,}",
            found,
            f"{RECALL:.1%}",
        )
        return replace(exact, exact_up_to=2 * size)
    logger.info("Indexed %s items. Of exact retrieval's top ten: %s.", f"{size:,}", found)
    return replace(ranker, item_index=index)


def _of_vectors(ranker: Ranker) -> VectorIndex | None:
    if not isinstance(scorer := ranker.scorer, DotScorer):
        return None
    items = np.flatnonzero(are_nonzero(scorer.items))
    if not len(items):
        return None
    return VectorIndex.of(items, lambda some: indexed_vectors(ranker, scorer.items, some))


def _has_meanings(ranker: Ranker) -> bool:
    return ranker.encodings is not None and bool(ranker.encodings.scales.any())


def _of_meanings(ranker: Ranker) -> VectorIndex | None:
    if (own := ranker.encodings) is None or not _has_meanings(ranker):
        return None
    items = np.flatnonzero(own.scales)
    return VectorIndex.of(items, lambda some: own.levels[some] * own.scales[some, None])


def _calibrated(exact: Ranker, index: ItemIndex) -> ItemIndex:
    """Of the probes and the nominees, double whichever gains more."""
    indexed = replace(exact, item_index=index)
    for kind, trial in _trials(exact, index).items():
        recall = partial(_recall, [set(one.items) for one in trial(exact)], partial(trial, indexed))
        index.recall[kind] = recall()
        for _ in range(MOST_DOUBLINGS):
            if index.recall[kind] >= RECALL:
                break
            tried = []
            for knob in (index.probes, index.nominees):
                knob[kind] *= 2
                tried.append((recall(), knob))
                knob[kind] //= 2
            index.recall[kind], knob = max(tried, key=itemgetter(0))
            knob[kind] *= 2
    return index


def _recall(wanted: list[set[str]], ask: Callable[[], list[Ranking]]) -> float:
    missed = sum(len(own.difference(one.items)) for own, one in zip(wanted, ask(), strict=True))
    return 1 - missed / max(sum(map(len, wanted)), 1)


def _trials(ranker: Ranker, index: ItemIndex) -> dict[str, Trial]:
    """Ask as the log's people do. Half of the searches are the first words of a title."""
    rng, log, listed = np.random.default_rng(0), ranker.log, ranker.catalogue.listed

    def sample(values: np.ndarray) -> list:
        return rng.choice(values, SAMPLED_REQUESTS).tolist() if len(values) else []

    users = log.users.spelt(np.array(sample(log.user) or [-1] * SAMPLED_REQUESTS)).tolist()
    items = sample(np.flatnonzero(listed))
    items[::2] = sample(log.item[listed[log.item]])[::2] or items[::2]
    queries = [
        " ".join(title.split()[: rng.integers(1, 4)])
        for title in ranker.catalogue.titles_of(np.array(items, int))
    ]
    half = len(queries) // 2
    queries[:half] = log.queries[sample(log.query[log.is_search])[:half]].tolist() or queries[:half]
    recs = [Request(user or None) for user in users]
    searches = [Request(user or None, query) for user, query in zip(users, queries, strict=False)]
    names = ranker.items.names[[item for item in items if ranker.has_vector[item]]]
    trials: list[Trial] = [
        lambda asked: rank_many(asked, recs),
        lambda asked: rank_many(asked, searches),
        lambda asked: list(in_threads(lambda name: similar(asked, name, Request()), names)),
    ]
    return dict(zip(USES, trials[: 3 if index.vectors else 2], strict=False))
