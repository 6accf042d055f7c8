"""Event types: what the person did to an item, and what people who did that went on to choose."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.signals.base import Signal, Sources
from hypersar.signals.batch import Batch, Context
from hypersar.signals.candidates import Hits
from hypersar.signals.estimates import MEDIUM_LAG, decay, shrunk
from hypersar.signals.feature import Feature
from hypersar.signals.neighbours import item_knn, latest_rows, user_items
from hypersar.signals.wording import what_you_did
from hypersar.util.sparse import count_pairs
from hypersar.util.sparse_rows import SparseRows, as_csr

# Each of the first types has features of its own, and any further ones share the last's.
SLOTS = 8


def _for_each_type(name: str, measures: str, reason: str = "") -> list[Feature]:
    return [Feature(f"{name}, type {n}", measures, reason=reason) for n in range(SLOTS)]


TIMES = _for_each_type("events", "log of the person's open events of the type", "Your history")
LATELY = _for_each_type(f"events, {MEDIUM_LAG} baskets", "their count, with time decay")
KNN = _for_each_type("item-kNN", "cosine from the history's events of the type to target events")
PEOPLE = _for_each_type("people", "log of the people who did that to the item")
IN_HISTORY = _for_each_type("history length", "log of the history's events of the type")
CONVERSION = Feature(
    "conversion", "log of how much the person's open events raise its odds", 1, retrieves=True
)


@dataclass
class Events(Signal):
    """An event is open until a target event for its item follows it. Those always count as open.

    names: The types.
    lift: For each type, how many times the usual rate its events add to the chance of a target
        event for their item. It is 0 for a target type.
    people: [slots, items].
    knn: [slots × items, items], a block for each slot.
    """

    tag = "events"
    features = (*TIMES, *LATELY, *KNN, *PEOPLE, *IN_HISTORY, CONVERSION)
    names: list[str]
    lift: np.ndarray
    people: np.ndarray
    knn: sp.csr_array
    is_timed: bool

    @classmethod
    def fit(cls, sources: Sources) -> "Events | None":
        whole = sources.log
        if len(whole.events.names) < 2:
            return None
        (log, timeline), slots = sources.baskets, range(min(len(whole.events.names), SLOTS))
        rows = latest_rows(log, timeline)
        targets = user_items(log, rows[log.is_target[rows]])
        of_slots = (user_items(log, rows[_slot(log.event[rows]) == slot]) for slot in slots)
        knn = as_csr(sp.vstack([item_knn(own, targets) for own in of_slots]))
        people = np.log1p(_people(whole, len(slots)))
        return cls(whole.events.names, _lifts(log), people, knn, whole.is_timed)

    def retrieve(self, batch: Batch) -> Hits:
        chosen, slots, is_open = batch.chosen, _slot(batch.event), _is_open(batch)
        ones = chosen.with_values(np.ones(len(slots)))
        lately = chosen.with_values(decay(batch.lag, MEDIUM_LAG))
        lifts = chosen.with_values(self.lift[batch.event] / (1 + batch.lag))
        hits: Hits = {CONVERSION: _logged(lifts.where(is_open))}
        for slot in range(len(self.people)):
            own = slots == slot
            hits[TIMES[slot]] = _logged(ones.where(own & is_open))
            if self.is_timed:
                hits[LATELY[slot]] = lately.where(own & is_open).summed()
            done = chosen.where(own).pooled()
            in_block = done.columns + np.int32(slot * done.width)
            hits[KNN[slot]] = (
                SparseRows(done.starts, in_block, done.values, self.knn.shape[0]) @ self.knn
            )
        return hits

    def item_features(self) -> dict[Feature, np.ndarray]:
        return dict(zip(PEOPLE, self.people, strict=False))

    def compute(self, batch: Batch, items: np.ndarray) -> dict[Feature, np.ndarray]:
        places = batch.chosen.entry_rows * SLOTS + _slot(batch.event)
        counts = np.log1p(np.bincount(places, minlength=len(batch) * SLOTS)).reshape(-1, SLOTS, 1)
        return {IN_HISTORY[slot]: counts[:, slot] for slot in range(len(self.people))}

    def reason(self, feature: Feature, context: Context, item: int, titles: np.ndarray) -> str:
        """Only an item's latest basket is told of: what was bought is no longer in the cart."""
        history = context.history
        own = np.flatnonzero(history.items == item)
        latest = history.event[own[history.lag[own] == history.lag[own].min()]]
        return what_you_did(self.names[max(latest, key=lambda n: self.lift[n] or np.inf)])


def _slot(event: np.ndarray) -> np.ndarray:
    return np.minimum(event, SLOTS - 1)


def _people(log: Log, slots: int) -> np.ndarray:
    """Return [slots, items]: how many people did each to each."""
    person, cell = log.person, _slot(log.event).astype(np.int64) * len(log.items) + log.item
    did = count_pairs(cell, person, (slots * len(log.items), person.max(initial=0) + 1))
    return np.diff(did.indptr).reshape(slots, -1).astype(np.float32)


def _logged(entries: SparseRows) -> SparseRows:
    sums = entries.summed()
    return sums.with_values(np.log1p(sums.values))


def _is_open(batch: Batch) -> np.ndarray:
    pairs = batch.chosen.entry_rows * batch.chosen.width + batch.chosen.columns
    pair, is_target = np.unique(pairs, return_inverse=True)[1], batch.is_target
    latest_target = np.full(len(pair), np.iinfo(np.int64).max)
    np.minimum.at(latest_target, pair[is_target], batch.lag[is_target])
    return is_target | (batch.lag < latest_target[pair])


def _lifts(log: Log) -> np.ndarray:
    """Compare how often a type leads to a target event with how often any person and item do."""
    types, time = log.events, np.nan_to_num(log.time)
    rows = pd.DataFrame({"pair": log.pair, "event": log.event, "time": time})
    last_target = rows[log.is_target].groupby("pair")["time"].max()
    firsts = rows.groupby(["pair", "event"], as_index=False)["time"].min()
    converts = firsts["pair"].map(last_target) >= firsts["time"]
    usual = shrunk(len(last_target), len(np.unique(log.user)) * len(np.unique(log.item)), 1)
    hits, cases = (np.bincount(firsts["event"], own, len(types.names)) for own in (converts, None))
    return ((shrunk(hits, cases, usual) / usual - 1).clip(0) * ~types.is_target).astype(np.float32)
