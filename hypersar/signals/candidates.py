"""What passes from one stage of the pipeline to the next."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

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

    def mark_over(self, floors: np.ndarray, marks: np.ndarray) -> None: ...

    def take(self, rows: np.ndarray) -> "Retrieved": ...

    def everywhere(self) -> SparseRows: ...


Hits = dict[Feature, Retrieved]
# Three sixths are not over a half, in whatever order they are summed.
TIE_MARGIN = 1e-6


class Threshold(NamedTuple):
    """The items whose `values` are over a `floor`, which is [B] or one number, and not negative."""

    values: Retrieved
    floor: np.ndarray | float

    def at(self, items: np.ndarray) -> np.ndarray:
        """Return which of [B, C] items are among them."""
        return self.values.at(items) > self._floors(len(items))[:, None]

    def mark(self, marks: np.ndarray) -> None:
        """Set all of them in [B, catalogue] marks."""
        self.values.mark_over(self._floors(len(marks)), marks)

    def _floors(self, rows: int) -> np.ndarray:
        return np.full(rows, self.floor + TIE_MARGIN)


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
