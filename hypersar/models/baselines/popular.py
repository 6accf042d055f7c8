"""Popularity: among the rows with the query's keywords where there is a query, else overall."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.sparse as sp

from hypersar.models.base import BaseModel, Corpus
from hypersar.signals.scorers.keyword import KeywordScorer
from hypersar.util.settings import require_positive
from hypersar.util.sparse import scale_rows


@dataclass
class Options:
    smoothing: float

    def __post_init__(self) -> None:
        require_positive("model", self, "smoothing")


def keyword_items(corpus: Corpus) -> sp.csr_array:
    """Sum the rows' weights by keyword and item."""
    return sp.csr_array(corpus.bags.T @ corpus.log.query_items)


class Model(BaseModel):
    tag = "popular"
    options_type: ClassVar[type] = Options

    def scorer(self) -> KeywordScorer:
        """Score Σ_w p(item | w) + smoothing · p(item)."""
        users = self.corpus.popularity + 1
        overall = (self.options.smoothing * users / users.sum()).astype(np.float32)
        return KeywordScorer(scale_rows(keyword_items(self.corpus)), overall)
