"""What a large catalogue is retrieved from, in place of a scan."""

import math
from dataclasses import dataclass, field

import numpy as np

from hypersar.signals.history import NO_ITEMS
from hypersar.util.top import PADDING
from hypersar.util.vector_index import VectorIndex

# At an effort of 1: the lists that a search reads, and the items that each source nominates.
PROBES, NOMINEES = 8, 128
KINDS = ("rec", "search", "similar")


@dataclass(frozen=True)
class ItemIndex:
    """Indexes of the model's `vectors` and of the items' `meanings`, where there are such.

    changed: The items whose vectors are newer than the indexes, and so are always scored.
    effort: For each of KINDS, how many times the least work a request does.
    recall: For each of KINDS, the share of exact retrieval's top ten that this found at the fit.
    """

    vectors: VectorIndex | None = None
    meanings: VectorIndex | None = None
    changed: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    effort: dict[str, float] = field(default_factory=lambda: dict.fromkeys(KINDS, 1.0))
    recall: dict[str, float] = field(default_factory=dict)

    def nominees(self, kind: str) -> int:
        """Return how many items each source nominates."""
        return round(NOMINEES * self.effort[kind] ** 0.5)

    def nearest(
        self, index: VectorIndex, kind: str, queries: np.ndarray, eligible: np.ndarray
    ) -> np.ndarray:
        """Return [B, C] eligible items, among which are most of those nearest to each query."""
        found = np.full((len(queries), self.nominees(kind) + len(self.changed)), PADDING)
        for row, query, own in zip(found, queries, eligible, strict=True):
            if query.any():
                # The fewer items a filter lets through, the further away the nearest are.
                share = (int(np.count_nonzero(own)) or 1) / len(own)
                probes = math.floor(PROBES * self.effort[kind] / share**0.5)
                row[: self.nominees(kind)] = index.search(query, self.nominees(kind), probes, own)
                row[self.nominees(kind) :] = np.where(own[self.changed], self.changed, PADDING)
        return found
