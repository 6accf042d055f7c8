"""How often each item is chosen: overall, in searches, and lately."""

from dataclasses import dataclass

import numpy as np

from hypersar.signals.base import Signal, Sources
from hypersar.signals.batch import Batch
from hypersar.signals.estimates import (
    LONG_DAYS,
    MEDIUM_DAYS,
    SHORT_DAYS,
    decayed_weights,
    shrunk,
)
from hypersar.signals.feature import Feature

POPULARITY = Feature("popularity", "log of the people who chose it", prior_alone=1)
VOTES = Feature("votes", "as popularity, with each of a person's queries counted apart")
NEW = Feature("new", "whether nobody has chosen it", reason="New")
SEARCHED_FOR = Feature("searched for", "log of its votes with a query")
BROWSED_TO = Feature("browsed to", "log of its votes with none")
UPDATED = Feature("updated", "whether updates have kept the counts fresh since the fit")
TREND = "log of its recent votes, over what its total would predict"
TRENDS = {
    LONG_DAYS: Feature(f"trend, {LONG_DAYS} days", TREND, 0.7, reason="Trending", reason_above=0.7),
    MEDIUM_DAYS: Feature(f"trend, {MEDIUM_DAYS} days", TREND, 0.3),
    SHORT_DAYS: Feature(f"trend, {SHORT_DAYS} days", TREND),
}


@dataclass
class Popularity(Signal):
    """Counts of each item. `values` is [features, items], for the features of these `names`."""

    tag = "popularity"
    features = (POPULARITY, VOTES, NEW, SEARCHED_FOR, BROWSED_TO, UPDATED, *TRENDS.values())
    is_personal, decays, counts_searches = False, True, True
    names: list[str]
    values: np.ndarray
    is_updated: bool

    @classmethod
    def fit(cls, sources: Sources) -> "Popularity | None":
        log = sources.votes
        if not len(log):
            return None

        def counted(weights: np.ndarray) -> np.ndarray:
            return np.bincount(log.item, weights, len(log.items))

        total = counted(log.relative_weight)
        found = {POPULARITY: np.log1p(log.popularity), VOTES: np.log1p(total), NEW: total == 0}
        if log.is_search.any():
            found[SEARCHED_FOR] = np.log1p(counted(log.relative_weight * log.is_search))
            found[BROWSED_TO] = np.log1p(counted(log.relative_weight * ~log.is_search))
        for days, feature in TRENDS.items() if log.dated and log.is_timed else ():
            recent = counted(decayed_weights(log, days))
            found[feature] = np.log(shrunk(recent, total * recent.sum() / (total.sum() or 1), 1))
        names, values = [one.name for one in found], np.array(list(found.values()), np.float32)
        return cls(names, values, is_updated=len(sources.since_fit) > 0)

    def item_features(self) -> dict[Feature, np.ndarray]:
        values = dict(zip(self.names, self.values, strict=True))
        return {
            feature: values[feature.name] for feature in self.features if feature.name in values
        }

    def compute(self, batch: Batch, items: np.ndarray) -> dict[Feature, np.ndarray]:
        return {UPDATED: np.ones((len(batch), 1))} if self.is_updated else {}
