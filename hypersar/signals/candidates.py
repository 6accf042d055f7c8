"""What passes from one stage of the pipeline to the next."""

from dataclasses import dataclass

import numpy as np

from hypersar.signals.feature import Feature
from hypersar.util.sparse_rows import SparseRows
from hypersar.util.top import PADDING

# Sparse features, each [requests, catalogue].
Hits = dict[Feature, SparseRows]


@dataclass(frozen=True)
class Candidates:
    """The items retrieved for a batch of B requests, padded to C each.

    items: [B, C] catalogue positions, with PADDING where there is none.
    scores: [B, C] log odds, and -inf for padding. Of equal scores, the earlier candidate wins.
    hits: What the signals retrieved, from which a value is looked up for any item.
    """

    items: np.ndarray
    scores: np.ndarray
    hits: Hits

    @property
    def mask(self) -> np.ndarray:
        """[B, C], false for padding."""
        return self.items != PADDING
