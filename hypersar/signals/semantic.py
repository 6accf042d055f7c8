"""Search and recommendation by meaning: how near an item's encoded text is to what is wanted."""

from dataclasses import dataclass

import numpy as np

from hypersar.signals.base import Signal, Sources
from hypersar.signals.batch import SPANS, Batch
from hypersar.signals.candidates import Hits, Threshold
from hypersar.signals.feature import Feature
from hypersar.signals.standard_scores import Scores, standard_scores
from hypersar.text.encodings import Encodings
from hypersar.text.queries import Query
from hypersar.util.sparse_rows import SparseRows

MEANING = Feature(
    "meaning",
    "its cosine with the query, in standard deviations over the catalogue's mean",
    prior=0.2,
    retrieves=True,
)
# Where the log has the query's words, it knows better what people mean by them.
NEW_MEANING = Feature(
    "meaning of new words", "the same, if the log has none of its words", 0.8, nominates=False
)
NEAR_HISTORY = Feature(
    "meaning of history", "as meaning, with the history", prior_alone=0.5, retrieves=True
)
COSINES = {
    span: Feature(f"same meaning, {span}", "its cosine with the history's items") for span in SPANS
}
# The log odds that an item answers a query, by its `closeness`: see scripts/constants/matches.py.
MATCH_WEIGHTS = (-5.0, 12.5)


@dataclass
class Semantic(Signal):
    """Compares the batch's `encodings`, which are saved with the model, and so holds none."""

    tag = "semantic"
    features = (MEANING, NEW_MEANING, NEAR_HISTORY, *COSINES.values())
    is_timed: bool

    @classmethod
    def fit(cls, sources: Sources) -> "Semantic | None":
        has_text = sources.encodings is not None and sources.encodings.scales.any()
        return cls(sources.log.is_timed) if has_text else None

    def retrieve(self, batch: Batch) -> Hits:
        encodings = _encodings(batch)
        if not batch.is_search:
            history = _summed(batch.recent if self.is_timed else batch.overall, encodings)
            return {NEAR_HISTORY: standard_scores(batch, history, encodings.likeness)}
        distinct, places = batch.by_query
        near = standard_scores(batch, _query_vectors(distinct), encodings.cosines).take(places)
        is_new = np.array([query.is_new_to_the_log for query in batch.queries], np.float32)
        return {MEANING: near, NEW_MEANING: near.scaled(is_new)}

    def compute(self, batch: Batch, items: np.ndarray) -> dict[Feature, np.ndarray]:
        encodings = _encodings(batch)
        return {
            COSINES[span]: encodings.likeness(_summed(getattr(batch, span), encodings), items)
            for span in (SPANS if self.is_timed else SPANS[:1])
        }

    def matches(self, batch: Batch, hits: Hits) -> list[Threshold]:
        intercept, slope = MATCH_WEIGHTS
        return [Threshold(self.closeness(batch), -intercept / slope)]

    def closeness(self, batch: Batch) -> Scores:
        """Return how far each item's cosine is on the way from the usual one to 1.

        An encoder finds something near any letters, so that counts only as far as they are words.
        """
        encodings, queries = _encodings(batch), _query_vectors(batch)
        usual = (queries * encodings.centre).sum(axis=1, keepdims=True)
        real = np.array([[_real_share(query, batch)] for query in batch.queries], np.float32)
        factor = real / (1 - usual).clip(1e-6)
        return Scores(batch, encodings.cosines, queries, np.zeros_like(factor), factor)


def _encodings(batch: Batch) -> Encodings:
    assert batch.encodings is not None
    return batch.encodings


def _query_vectors(batch: Batch) -> np.ndarray:
    none = np.zeros_like(_encodings(batch).centre)
    return np.array([none if query.vector is None else query.vector for query in batch.queries])


def _real_share(query: Query, batch: Batch) -> float:
    index = batch.index
    real = [index.number(term) >= 0 or index.analyser.is_ordinary(term) for term in query.terms]
    return sum(real) / max(len(real), 1)


def _summed(history: SparseRows, encodings: Encodings) -> np.ndarray:
    """Return each row's weighted sum of its items' directions."""
    spans = map(slice, history.starts, history.starts[1:])
    return np.array([history.values[s] @ encodings.directions(history.columns[s]) for s in spans])
