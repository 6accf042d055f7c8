"""Content-based filtering: how like an item's words and attributes are to the history's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from hypersar.signals.base import Signal, Sources
from hypersar.signals.batch import SPANS, Batch
from hypersar.signals.candidates import Hits
from hypersar.signals.feature import Feature
from hypersar.text.attributes import attribute_keywords
from hypersar.util.postings import as_postings
from hypersar.util.sparse import idf, unit_rows
from hypersar.util.sparse_rows import as_csr

# What an item is described by, and each one's weight where there is no model.
KINDS = {"words": 4, "attributes": 4, "searches": 0}
COSINES = {
    (kind, span): Feature(
        f"same {kind}, {span}",
        f"tf-idf cosine of its {kind} with those of the history",
        prior_alone=weight if span == "overall" else 0,
    )
    for kind, weight in KINDS.items()
    for span in SPANS
}


@dataclass
class Content(Signal):
    """Three tf-idf matrices, with a unit row for each item.

    `searches` describes an item by the queries after which it was chosen. A cosine is dense, and
    so is worked out for the candidates alone, unless the signal `stands_in` for a model.
    """

    tag = "content"
    features = tuple(COSINES.values())
    counts_searches = True
    words: sp.csr_array
    attributes: sp.csr_array
    searches: sp.csr_array
    is_timed: bool
    stands_in: bool

    @classmethod
    def fit(cls, sources: Sources) -> "Content | None":
        values = attribute_keywords(sources.log.catalogue).by_item
        values.sum_duplicates()
        attributes, searches = map(
            _tf_idf, (values.sign(), sources.votes.query_counts[1:].T.sqrt())
        )
        words = _of_words(sources)
        if not (words.nnz or attributes.nnz or searches.nnz):
            return None
        return cls(words, attributes, searches, sources.log.is_timed, not sources.has_model)

    def retrieve(self, batch: Batch) -> Hits:
        if not (self.stands_in and len(batch.chosen.values)):
            return {}
        return {
            COSINES[kind, "overall"]: batch.product(batch.overall @ matrix, self._transposed[kind])
            for kind, matrix in self._matrices.items()
            if KINDS[kind]
        }

    def compute(self, batch: Batch, items: np.ndarray) -> dict[Feature, np.ndarray]:
        return {
            COSINES[kind, span]: (getattr(batch, span) @ matrix).dot_at(matrix, items)
            for kind, matrix in self._matrices.items()
            for span in (SPANS if self.is_timed else SPANS[:1])
        }

    def similarities(self, item: int) -> np.ndarray:
        """Return every item's mean cosine with one."""
        return np.mean([one @ one[[item]].toarray()[0] for one in self._matrices.values()], axis=0)

    @cached_property
    def _matrices(self) -> dict[str, sp.csr_array]:
        return {kind: getattr(self, kind) for kind in KINDS if getattr(self, kind).nnz}

    @cached_property
    def _transposed(self) -> dict[str, sp.csr_array]:
        return {kind: as_postings(matrix.T) for kind, matrix in self._matrices.items()}


def _of_words(sources: Sources) -> sp.csr_array:
    earlier = sources.with_same_text.get(Content.tag)
    return earlier.words if isinstance(earlier, Content) else _tf_idf(sources.index.has.T)


def _tf_idf(counts: sp.sparray) -> sp.csr_array:
    weighted = as_csr(counts).copy()
    having = np.bincount(weighted.indices, minlength=counts.shape[1])
    # What only one item has makes it like no other.
    weighted.data *= (idf(having, counts.shape[0]) * (having > 1))[weighted.indices]
    weighted.eliminate_zeros()
    return as_csr(unit_rows(weighted))
