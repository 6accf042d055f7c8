"""What passes from one stage of the pipeline to the next."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hypersar.signals.feature import Feature
from hypersar.util.sparse_rows import SparseRows
from hypersar.util.top import PADDING


class Retrieved(Protocol):
    """A sparse feature, [B, catalogue]. `SparseRows` holds all its values, and documents these.

    In a large catalogue, others work out only the values that are asked for.
    """

    def at(self, columns: np.ndarray) -> np.ndarray: ...

    def top(self, k: int, eligible: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]: ...

    def nominees(
        self, k: int, eligible: np.ndarray, weight: float, offsets: np.ndarray
    ) -> np.ndarray: ...

    def take(self, rows: np.ndarray) -> "Retrieved": ...

    def everywhere(self) -> SparseRows: ...


Hits = dict[Feature, Retrieved]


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
