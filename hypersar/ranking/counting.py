"""Give a ranker what is counted from its rows, and not trained: at a fit, and at each update."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hypersar.ranking.ranker import Ranker
from hypersar.signals.base import SIGNALS, Sources
from hypersar.signals.placing import priors
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.text.attributes import content_keywords
from hypersar.text.index import TextIndex
from hypersar.text.spelling import Speller


def with_signals(ranker: Ranker, tags: Iterable[str], index: TextIndex | None) -> Ranker:
    """`index` is that of the ranker's catalogue. A ranker with no signals needs none."""
    log, signals = ranker.log, {}
    if index is not None:
        sources = Sources(log, index, ranker.returns)
        signals = {tag: SIGNALS[tag].count(sources) for tag in tags}
    reader = replace(ranker.reader, speller=Speller.of(log.query_uses(), index, log.popularity))
    return replace(ranker, reader=reader, signals=signals)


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
    is_new = is_placed & (ranker.log.popularity == 0) & ranker.catalogue.listed
    prior = priors(ranker.log, is_new, scorer.prior)
    return replace(ranker, scorer=scorer.placing(items, directions, prior))
