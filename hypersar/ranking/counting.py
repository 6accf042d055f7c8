"""Give a ranker what is counted from its rows, and not trained: at a fit, and at each update."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hypersar.data.influence import votes
from hypersar.ranking.ranker import Ranker
from hypersar.signals.base import SIGNALS, Sources
from hypersar.signals.placing import priors
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.text.attributes import content_keywords
from hypersar.text.index import TextIndex
from hypersar.text.spelling import Speller
from hypersar.text.terms import terms


def with_signals(ranker: Ranker, tags: Iterable[str], index: TextIndex | None) -> Ranker:
    """`index` is that of the ranker's catalogue. A ranker with no signals needs none."""
    log, signals = ranker.histories.counted, {}
    if index is not None:
        sources = Sources(log, index, ranker.returns, votes(ranker.histories.since_fit))
        signals = {tag: SIGNALS[tag].count(sources) for tag in tags}
    known = ranker.reader.vocabulary.numbers
    keywords = (word for name in ranker.keyphrases.names for word in terms(name) if word in known)
    speller = Speller.of(ranker.histories.votes, index, keywords)
    return replace(ranker, reader=replace(ranker.reader, speller=speller), signals=signals)


def with_items_placed(ranker: Ranker, items: np.ndarray) -> Ranker:
    """Place some items by their content, and bring every item's popularity up to date."""
    scorer, placer = ranker.scorer, ranker.placer
    if placer is None or not isinstance(scorer, CosineScorer):
        return ranker
    described = ranker.catalogue.take(items)
    bags = ranker.reader.vocabulary.content_bags(content_keywords(described))
    directions = placer.directions(bags, described.titles)
    is_placed = np.count_nonzero(scorer.directions, axis=1) > 0
    is_placed[items] = directions.any(axis=1)
    is_new = is_placed & (ranker.popularity == 0) & ranker.catalogue.listed
    prior = priors(ranker.histories.counted, is_new, scorer.prior)
    return replace(ranker, scorer=scorer.placing(items, directions, prior))
