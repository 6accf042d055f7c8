"""How like an item's words and attributes are to those of the history."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hypersar.signals.base import Evidence, Likeness, Signal, Sources
from hypersar.signals.context import Contexts
from hypersar.text.attributes import attribute_keywords
from hypersar.text.index import TextIndex
from hypersar.util.lines import as_table
from hypersar.util.sparse import bag_matrix, unit_rows


@dataclass
class Content(Signal):
    """Each table has a unit line for each item, in which rare words or values weigh the most.

    `searches` describes an item by the queries after which it was chosen.
    """

    tag = "content"
    counts_searches = True
    words: sp.csr_array
    attributes: sp.csr_array
    searches: sp.csr_array
    is_timed: bool

    @classmethod
    def count(cls, sources: Sources) -> "Content | None":
        numbers: dict[str, int] = {}
        values = attribute_keywords(sources.log.catalogue)
        bags = [[numbers.setdefault(name, len(numbers)) for name in own] for own in values]
        searched = sources.votes.query_counts[1:].T.sqrt()
        words, attributes, searches = map(
            _weighted, (sources.index.has.T, bag_matrix(bags, len(numbers)), searched)
        )
        is_any = words.nnz or attributes.nnz or searches.nnz
        return cls(words, attributes, searches, sources.log.is_timed) if is_any else None

    def evidence(self, contexts: Contexts, index: TextIndex) -> dict[str, Evidence]:
        pasts = {"": contexts.overall}
        if self.is_timed:
            pasts |= {" lately": contexts.recent, " as the last": contexts.last}
        return {
            f"same {name}{when}": Likeness(past, table)
            for name, table in (
                ("words", self.words),
                ("attributes", self.attributes),
                ("searches", self.searches),
            )
            if table.nnz
            for when, past in pasts.items()
        }

    def similarities(self, item: int) -> np.ndarray:
        tables = [table for table in (self.words, self.attributes, self.searches) if table.nnz]
        return np.mean([table @ table[[item]].toarray()[0] for table in tables], axis=0)


def _weighted(has: sp.sparray) -> sp.csr_array:
    having = sp.csr_array(has).sign().sum(axis=0)
    # What only one item has makes it like no other.
    rarity = np.log1p(has.shape[0] / having.clip(1)) * (having > 1)
    weighted = unit_rows(sp.csr_array(has * rarity))
    weighted.eliminate_zeros()
    return as_table(weighted)
