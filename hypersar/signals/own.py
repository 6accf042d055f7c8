"""Items that the person has: how often and how lately, and how often others come back to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from hypersar.data.timeline import Timeline, visits
from hypersar.signals.base import Evidence, PerItem, Signal, Sources
from hypersar.signals.context import Contexts
from hypersar.text.index import TextIndex
from hypersar.util.lines import as_table

STEADYING_CHANCES = 5.0
# An item is a one-off if people return to it well under this share of the usual rate.
SELDOM = 0.2
SLOW_FADING, QUICK_FADING = 0.9, 0.5


@dataclass
class Own(Signal):
    """`return_rate` is the share of an item's choices after which the person chose it again."""

    tag = "own"
    return_rate: np.ndarray
    usual_rate: float

    @classmethod
    def count(cls, sources: Sources) -> "Own | None":
        if not sources.returns:
            return None
        log = visits(sources.log)
        timeline, count = Timeline.of(log), len(log.items)
        item, user = log.item[timeline.rows], log.user[timeline.rows]
        had_a_chance = timeline.moment < timeline.moment[timeline.starts[user + 1] - 1]
        returns = np.bincount(item, timeline.is_return(log), count)
        chances = np.bincount(item, had_a_chance, count)
        usual = returns.sum() / max(chances.sum(), 1)
        rate = (returns + STEADYING_CHANCES * usual) / (chances + STEADYING_CHANCES)
        return cls(rate.astype(np.float32), float(usual))

    @cached_property
    def _same(self) -> sp.csr_array:
        """Multiplying by the identity sums an item's entries in a line."""
        return as_table(sp.eye_array(len(self.return_rate)))

    def evidence(self, contexts: Contexts, index: TextIndex) -> dict[str, Evidence]:
        chosen, ago = contexts.chosen, contexts.ago
        times = chosen @ self._same
        moments = np.array([c.past.ago[0] + 1 if len(c.past.ago) else 1 for c in contexts.each])
        rate = self.return_rate[times.columns]
        lately = chosen.having(chosen.values * SLOW_FADING**ago) @ self._same
        return {
            "times chosen": times.having(np.log1p(times.values)),
            "share of visits": times.scaled(1 / moments),
            "chosen lately": lately,
            "just chosen": chosen.having(chosen.values * QUICK_FADING**ago) @ self._same,
            "habit": lately.having(rate * np.log1p(lately.values)),
            "one-off": times.having(
                np.exp(-rate / (SELDOM * self.usual_rate + 1e-9)) * (times.values <= 1)
            ),
            "return rate": PerItem(self.return_rate),
        }
