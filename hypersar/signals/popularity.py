"""How often each item is chosen: overall, in searches, and lately."""

from dataclasses import dataclass

import numpy as np

from hypersar.data.log import Log
from hypersar.signals.base import Evidence, PerItem, Signal, Sources, faded
from hypersar.signals.context import Contexts
from hypersar.text.index import TextIndex

HALF_LIVES = {"trend": 14, "surge": 2}
# Rows added to both sides of a trend's ratio, so that a few rows make none.
STEADYING_ROWS = 2.0
# There is always room for this many new items to each chosen one.
NEW_SHARE = 0.15
CROWDED = 10


@dataclass
class Popularity(Signal):
    """`values` has a line for each of `names`."""

    tag = "popularity"
    counts_searches = True
    fades = True
    names: list[str]
    values: np.ndarray

    @classmethod
    def count(cls, sources: Sources) -> "Popularity | None":
        log = sources.votes
        if not len(log):
            return None
        rows = np.bincount(log.item, log.relative_weight, len(log.items))
        searched = np.bincount(log.item, log.relative_weight * log.is_search, len(log.items))
        found = {"popularity": np.log1p(log.popularity), "rows": np.log1p(rows), "new": rows == 0}
        if crowding(log, int((rows == 0).sum())) > CROWDED:
            found["in a crowd"] = rows == 0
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


def crowding(log: Log, new_items: int) -> float:
    """Return how many times more new items there are than the log gives reason to show, from 1.

    By Good and Turing, the next row's item is new about as often as a row is its item's only one.
    """
    rows = np.bincount(log.item)
    lone = int(np.count_nonzero(rows == 1))
    room = max(NEW_SHARE, lone / max(len(log) - lone, 1)) * int(np.count_nonzero(rows))
    return max(1.0, new_items / room)
