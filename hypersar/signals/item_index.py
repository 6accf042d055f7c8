"""What a large catalogue is retrieved from, in place of a scan."""

import math
from dataclasses import dataclass, field

import numpy as np

from hypersar.signals.history import NO_ITEMS
from hypersar.util.top import PADDING
from hypersar.util.vector_index import VectorIndex

# What a search of a vector index returns.
NEAREST = 128
# Where a fit starts from, as it chooses `probes` and `nominees`.
PROBES, NOMINEES = 8, 128
USES = ("rec", "search", "similar")


@dataclass(frozen=True)
class ItemIndex:
    """Indexes of the model's `vectors` and of the items' `meanings`, where there are such.

    changed: The items whose vectors are newer than the indexes, and so are always scored.
    probes: For each of USES, the lists of a vector index that a request reads.
    nominees: For each, how many items a feature with a prior nominates.
    recall: For each, the share of exact retrieval's top ten that this found at the fit.
    """

    vectors: VectorIndex | None = None
    meanings: VectorIndex | None = None
    changed: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    probes: dict[str, int] = field(default_factory=lambda: dict.fromkeys(USES, PROBES))
    nominees: dict[str, int] = field(default_factory=lambda: dict.fromkeys(USES, NOMINEES))
    recall: dict[str, float] = field(default_factory=dict)

    def nearest(
        self, index: VectorIndex, kind: str, queries: np.ndarray, eligible: np.ndarray
    ) -> np.ndarray:
        """Return [B, C] eligible items: those found NEAREST to each query, then the changed."""
        found = np.full((len(queries), NEAREST + len(self.changed)), PADDING)
        for row, query, own in zip(found, queries, eligible, strict=True):
            if query.any():
                # A filter puts the nearest items further away. Reading lists in proportion would
                # be a scan, so the fourth root is a compromise.
                share = (int(np.count_nonzero(own)) or 1) / len(own)
                probes = math.floor(self.probes[kind] / share**0.25)
                row[:NEAREST] = index.search(query, NEAREST, probes, own)
                row[NEAREST:] = np.where(own[self.changed], self.changed, PADDING)
        return found
