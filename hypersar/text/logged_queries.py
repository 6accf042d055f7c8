"""Many queries as the text index reads them, all at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.text.index import TextIndex
from hypersar.text.terms import compact, terms
from hypersar.util.sparse import bags_of, one_hot


@dataclass(frozen=True)
class LoggedQueries:
    """`name` is each query's number in `names`, its compact spellings, which are sorted.

    has_term: 0/1, queries by `terms`. `stem` is each one's number in the sorted `stems`.
    """

    names: np.ndarray
    name: np.ndarray
    terms: list[str]
    has_term: sp.csr_array
    stems: np.ndarray
    stem: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str] | np.ndarray, index: TextIndex) -> "LoggedQueries":
        spelt = list(map(terms, texts))
        asked, has_term = bags_of(list(map(index.analyser.query_terms, spelt)))
        names, stems = (
            _numbered(list(own)) for own in (map(compact, spelt), map(index.stem, asked))
        )
        return cls(*names, asked, has_term, *stems)

    @property
    def has_stem(self) -> sp.csr_array:
        """0/1, queries by `stems`."""
        return (self.has_term @ one_hot(self.stem, len(self.stems))).sign()


def _numbered(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    numbers, distinct = pd.factorize(pd.array(texts, "string[pyarrow]"), sort=True)
    return np.asarray(distinct, object), numbers
