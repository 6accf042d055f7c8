"""The method `default`: weigh each critique against what is known and implied of each item."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.sparse as sp

from hypersar.rules.critiques.base import Method, State
from hypersar.signals.history import Histories
from hypersar.signals.scorers.base import Scorer
from hypersar.signals.scorers.dot import DotScorer
from hypersar.text.keyphrases import Keyphrases
from hypersar.util.ridge import ridge
from hypersar.util.sparse import scale_rows
from hypersar.util.top import top_k

CACHED_KEYPHRASES = 256
IMPLIED_RIDGE = 1.0
# Scores have no common scale across models, so evidence counts in gaps between these ranks.
UNIT_RANKS = (10, 200)
ITEMS_ON_SCREEN = 10


@dataclass(frozen=True)
class LabelWeights:
    """Chosen on valid by scripts/constants/critiquing.py."""

    label: float = 1.0
    share: float = 1.0
    implied: float = 0.6
    passed: float = 0.3


class ByLabels(Method):
    """A dislike subtracts, and a like adds, the evidence that an item has the keyphrase:

        label · [it is known to] + share · √(its share of the item's labels) + implied · ŝ

    ŝ is that root share as ridge regression predicts it from the item's embedding, so it covers
    items with few labels or none. Evidence is finite, so a mistaken critique is survivable,
    except for the items that plainly have the keyphrase: as an attribute, or among the few that
    they display. Those go below all others after a dislike, and above them after a like.

    A dislike also speaks for the keyphrases that were more prominent on screen and were passed
    over: an item gains `passed` times the share of those that it has.
    """

    def __init__(
        self,
        scorer: Scorer | None,
        keyphrases: Keyphrases,
        histories: Histories,
        weights: LabelWeights | None = None,
    ) -> None:
        super().__init__(scorer, keyphrases, histories)
        self.weights = weights or LabelWeights()
        roots = scale_rows(keyphrases.by_item).sqrt()
        self._roots = sp.csc_array(roots)
        self._plain = sp.csc_array(
            keyphrases.shown + keyphrases.of_attributes(histories.log.catalogue)
        )
        labelled = np.diff(roots.indptr) > 0
        self._implied = None
        if isinstance(scorer, DotScorer) and labelled.any():
            slopes, intercepts = ridge(scorer.directions[labelled], roots[labelled], IMPLIED_RIDGE)
            self._implied = scorer.directions, slopes, intercepts
        self._evidence = lru_cache(CACHED_KEYPHRASES)(self._weigh)

    def _weigh(self, keyphrase: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each item's evidence, and the items that plainly have the keyphrase."""
        roots = self._roots[:, [keyphrase]].toarray()[:, 0]
        evidence = self.weights.label * (roots > 0) + self.weights.share * roots
        if self._implied is not None:
            directions, slopes, intercepts = self._implied
            implied = directions @ slopes[:, keyphrase] + intercepts[keyphrase]
            evidence += self.weights.implied * implied.clip(0, 1)
        return evidence.astype(np.float32), self._plain[:, [keyphrase]].indices

    def rescore(self, state: State) -> np.ndarray:
        if "unit" not in state.notes:
            state.notes.update(_scales(state.first))
        keyphrase, liked = state.critiques[-1]
        evidence, plain = self._evidence(keyphrase)
        unit, weights = state.notes["unit"], self.weights
        scores = state.scores + (unit if liked else -unit) * evidence
        if not liked:
            passed = self._passed_over(state)
            for other in passed:
                scores[self.having(other)] += unit * weights.passed / len(passed)
        # More than the first scores and the evidence of every keyphrase could make up.
        most = state.notes["range"] + unit * sum(vars(weights).values()) * len(
            self.keyphrases.names
        )
        if liked:
            lacking = np.ones(len(scores), bool)
            lacking[plain] = False
            scores[lacking] -= most
        else:
            # A dislike outweighs all of the likes, which come before it.
            scores[plain] -= most * (1 + sum(critique.liked for critique in state.critiques))
        return scores

    def _passed_over(self, state: State) -> list[int]:
        shown = self.keyphrases.shown
        on_screen = Counter(
            keyphrase
            for item in top_k(state.scores, ITEMS_ON_SCREEN).tolist()
            for keyphrase in shown.indices[shown.indptr[item] : shown.indptr[item + 1]].tolist()
        )
        chosen = on_screen[state.critiques[-1].keyphrase]
        judged = {critique.keyphrase for critique in state.critiques}
        return [k for k, items in on_screen.items() if 0 < chosen < items and k not in judged]


def _scales(scores: np.ndarray) -> dict[str, float]:
    scores = scores[scores > -np.inf]
    if not len(scores):
        return {"unit": 1.0, "range": 0.0}
    near, far = (min(rank, len(scores)) for rank in UNIT_RANKS)
    best, spread = np.sort(np.partition(scores, -far)[-far:]), float(np.ptp(scores))
    return {"unit": float(best[-near] - best[0]) or spread or 1.0, "range": spread}
