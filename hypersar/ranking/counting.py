"""Give a ranker what is counted from its rows, and not trained: at a fit, and at each update."""

from dataclasses import replace

import numpy as np

from hypersar.data.influence import votes
from hypersar.data.log import Log
from hypersar.ranking.features import features_behind
from hypersar.ranking.ranker import Ranker
from hypersar.signals.base import Sources
from hypersar.signals.cold_start import log_popularities, meanings_of
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.signals.signal_set import SignalSet
from hypersar.text.attributes import content_keywords
from hypersar.text.index import TextIndex
from hypersar.text.spelling import Speller
from hypersar.text.terms import terms
from hypersar.util.vectors import are_nonzero

PLACED_AT_ONCE = 20_000


def with_counts(ranker: Ranker, index: TextIndex | None = None) -> Ranker:
    """Fit the speller and the signals. `index` is the catalogue's, if it is at hand."""
    if ranker.signals and index is None:
        index = TextIndex.of(ranker.catalogue, ranker.analyser)
    if ranker.index is None or index is None or index.has is not ranker.index.has:
        ranker = replace(ranker, signals=SignalSet(dict.fromkeys(ranker.signals.by_tag)))
    known = ranker.reader.vocabulary.numbers
    keywords = (word for name in ranker.keyphrases.names for word in terms(name) if word in known)
    speller = Speller.of(ranker.histories.votes, ranker.analyser, index, keywords)
    ranker = replace(ranker, reader=replace(ranker.reader, speller=speller))
    return refitted(ranker, ranker.histories.counted) if ranker.signals else ranker


def refitted(ranker: Ranker, log: Log, tags: list[str] | None = None) -> Ranker:
    """Fit the ranker's signals, or those of some `tags`, on a log in its ids."""
    assert ranker.index is not None
    inputs = [name for reranker in ranker.rerankers.values() for name in reranker.names]
    sources = Sources(
        log,
        ranker.index,
        ranker.shows_seen,
        has_model=ranker.scorer is not None,
        needed={feature.name for feature in ranker.signals.named(features_behind(inputs))},
        since_fit=votes(ranker.histories.since_fit),
        untraced_searches=ranker.histories.untraced_searches,
        encodings=ranker.encodings,
        with_same_text=ranker.signals.by_tag,
    )
    return replace(ranker, signals=ranker.signals.fitted(sources, tags))


def with_cold_start(ranker: Ranker, items: np.ndarray, in_place: bool = False) -> Ranker:
    """Give some items vectors from their content, and bring every item's popularity up to date.

    `in_place` writes into the scorer's own vectors, which nobody else may hold.
    """
    scorer, projection = ranker.scorer, ranker.cold_start
    if projection is None or not isinstance(scorer, CosineScorer):
        return ranker
    vectors = scorer.items if in_place or not len(items) else scorer.items.copy()
    for first in range(0, len(items), PLACED_AT_ONCE):
        some = items[first : first + PLACED_AT_ONCE]
        described = ranker.analyser.readable(ranker.catalogue.take(some))
        bags = ranker.reader.vocabulary.content_bags(content_keywords(described))
        vectors[some] = projection.directions(bags, meanings_of(ranker.encodings, some))
    is_new = are_nonzero(vectors) & (ranker.popularity == 0) & ranker.catalogue.listed
    popularity = log_popularities(ranker.histories.counted, is_new, scorer.prior)
    return replace(ranker, scorer=replace(scorer, items=vectors, popularity=popularity))
