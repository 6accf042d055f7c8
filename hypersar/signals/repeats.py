"""Repeat consumption: the items that a person has, and how often people come back to them."""

from dataclasses import dataclass

import numpy as np

from hypersar.data.timeline import Timeline
from hypersar.signals.base import Signal, Sources
from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Hits
from hypersar.signals.estimates import LONG_LAG, SHORT_LAG, decay, shrunk
from hypersar.signals.feature import Feature

# People seldom return to an item whose rate is well under this share of the usual one.
SELDOM = 0.2

TIMES_CHOSEN = Feature("times chosen", "log of the person's count", reason="You chose this before")
BASKET_SHARE = Feature("share of baskets", "the share of the person's baskets that have it")
CHOSEN_LATELY = Feature(f"chosen, {LONG_LAG} baskets", "the person's decayed count", retrieves=True)
JUST_CHOSEN = Feature(f"chosen, {SHORT_LAG} baskets", "the same, at a shorter half-life")
REPEAT = Feature("expected repeat", "the person's decayed count, by the item's repeat rate", 3)
NO_REPEAT = Feature(
    "unlikely repeat", "whether they chose it once, and few people return to it", -6
)
REPEAT_RATE = Feature("repeat rate", "the share of its choices after which it was chosen again")


@dataclass
class Repeats(Signal):
    """Each item's `repeat_rate`, shrunk towards the `usual_rate` of all items."""

    tag = "own"
    features = (
        TIMES_CHOSEN,
        BASKET_SHARE,
        CHOSEN_LATELY,
        JUST_CHOSEN,
        REPEAT,
        NO_REPEAT,
        REPEAT_RATE,
    )
    repeat_rate: np.ndarray
    usual_rate: float

    @classmethod
    def fit(cls, sources: Sources) -> "Repeats | None":
        if not sources.shows_seen:
            return None
        log = sources.baskets[0].targets
        timeline, count = Timeline.of(log), len(log.items)
        repeats = np.bincount(log.item[timeline.rows], timeline.is_return(log), count)
        chances = np.bincount(log.item[timeline.rows], timeline.lag > 0, count)
        usual = repeats.sum() / max(chances.sum(), 1)
        return cls(shrunk(repeats, chances, usual).astype(np.float32), float(usual))

    def retrieve(self, batch: Batch) -> Hits:
        chosen, lag = batch.chosen.where(batch.is_target), batch.lag[batch.is_target]
        times, lately, just = (
            chosen.with_values(chosen.values * decay(lag, half_life)).summed()
            for half_life in (np.inf, LONG_LAG, SHORT_LAG)
        )
        baskets = np.array([context.history.lag[:1].sum() + 1 for context in batch.contexts])
        rate = self.repeat_rate[times.columns]
        seldom = np.exp(-rate / (SELDOM * self.usual_rate + 1e-9))
        return {
            TIMES_CHOSEN: times.with_values(np.log1p(times.values)),
            BASKET_SHARE: times.scaled(1 / baskets),
            CHOSEN_LATELY: lately,
            JUST_CHOSEN: just,
            REPEAT: lately.with_values(rate * np.log1p(lately.values)),
            NO_REPEAT: times.with_values(seldom * (times.values <= 1)),
        }

    def item_features(self) -> dict[Feature, np.ndarray]:
        return {REPEAT_RATE: self.repeat_rate}
