"""The items that answer a search, as against standing in for an answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hypersar.signals.base import Signal
from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Hits, Threshold
from hypersar.util.top import PADDING


@dataclass(frozen=True)
class Matches:
    """Any of the `signals` may find an item to match, as each is blind to what the others see.

    any_will_do: [B], the requests that every item answers.
    """

    signals: Iterable[Signal]
    batch: Batch
    hits: Hits
    any_will_do: np.ndarray

    def at(self, items: np.ndarray) -> np.ndarray:
        """Return which of [B, C] items match."""
        found = self.any_will_do[:, None].repeat(items.shape[1], axis=1)
        for threshold in self._thresholds:
            found |= threshold.at(items)
        return found & (items != PADDING)

    @cached_property
    def everywhere(self) -> np.ndarray:
        """[B, catalogue], whether an item may be shown or not."""
        marks = np.empty((len(self.batch), len(self.batch.ids)), bool)
        for row, is_any in zip(marks, self.any_will_do, strict=True):
            row.fill(is_any)
        for threshold in self._thresholds:
            threshold.mark(marks)
        return marks

    @cached_property
    def _thresholds(self) -> list[Threshold]:
        if self.any_will_do.all():
            return []
        return [one for signal in self.signals for one in signal.matches(self.batch, self.hits)]
