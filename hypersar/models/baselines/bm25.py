"""BM25 by bm25s. An item's document is the words of the training queries that led to it."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hypersar.models.base import BaseModel
from hypersar.signals.scorers.keyword import KeywordScorer
from hypersar.util.errors import import_extra

# BM25 has no answer without a query, so popularity breaks its ties.
TIE_BREAK = 1e-5


@dataclass
class Options:
    k1: float
    b: float


class Model(BaseModel):
    tag, options_type = "bm25", Options

    def scorer(self) -> KeywordScorer:
        bm25s, corpus = import_extra("bm25s", "baselines"), self.corpus
        is_word = np.array([" " not in name for name in corpus.vocabulary.names], np.float32)
        counts = sp.csr_array((corpus.bags.T @ corpus.log.query_counts).T * is_word).astype(
            np.int64
        )
        weights = sp.csr_array(counts.shape[::-1], dtype=np.float32)
        if counts.sum():
            tokens = np.repeat(counts.indices, counts.data)
            documents = [
                part.tolist() for part in np.split(tokens, counts.sum(axis=1).cumsum()[:-1])
            ]
            index = bm25s.BM25(k1=self.options.k1, b=self.options.b)
            corpus_ids = bm25s.tokenization.Tokenized(documents, dict(corpus.vocabulary.numbers))
            index.index(corpus_ids, create_empty_token=False, show_progress=False)
            parts = tuple(index.scores[part] for part in ("data", "indices", "indptr"))
            weights = sp.csr_array(parts, shape=weights.shape)
        return KeywordScorer(
            weights, TIE_BREAK * corpus.popularity / (corpus.popularity.max() or 1)
        )
