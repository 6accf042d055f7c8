"""How often each item is chosen: overall, in searches, and lately."""

from dataclasses import dataclass

import numpy as np

from hypersar.signals.base import Evidence, PerItem, Signal, Sources, faded
from hypersar.signals.context import Contexts
from hypersar.text.index import TextIndex

HALF_LIVES = {"trend": 14, "surge": 2}
# Rows added to both sides of a trend's ratio, so that a few rows make none.
STEADYING_ROWS = 2.0


@dataclass
class Popularity(Signal):
    """`values` has a line for each of `names`."""

    tag = "popularity"
    fades = True
    names: list[str]
    values: np.ndarray

    @classmethod
    def count(cls, sources: Sources) -> "Popularity | None":
        log = sources.log
        if not len(log):
            return None
        rows = np.bincount(log.item, log.relative_weight, len(log.items))
        searched = np.bincount(log.item, log.relative_weight * log.is_search, len(log.items))
        found = {"popularity": np.log1p(log.popularity), "rows": np.log1p(rows), "new": rows == 0}
        if log.is_search.any():
            found["searched for"], found["browsed to"] = np.log1p(
                [searched, (rows - searched).clip(0)]
            )
        if log.dated and log.is_timed:
            for name, days in HALF_LIVES.items():
                lately = np.bincount(log.item, faded(log, days), len(log.items))
                expected = rows * lately.sum() / (rows.sum() or 1)
                found[name] = np.log((lately + STEADYING_ROWS) / (expected + STEADYING_ROWS))
        return cls(list(found), np.array(list(found.values()), np.float32))

    def evidence(self, contexts: Contexts, index: TextIndex) -> dict[str, Evidence]:
        return {name: PerItem(line) for name, line in zip(self.names, self.values, strict=True)}
