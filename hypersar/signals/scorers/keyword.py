"""The baselines that rank from counts, with no embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from hypersar.signals.batch import Context
from hypersar.signals.scorers.base import Scorer
from hypersar.util.ease import ease_scores
from hypersar.util.sparse import bag_matrix


@dataclass
class KeywordScorer(Scorer):
    """The sum of the query's rows of `weights` [keywords, items], plus a faint `popularity`."""

    tag = "keyword"
    weights: sp.csr_array
    popularity: np.ndarray

    def is_personal(self, context: Context) -> bool:
        return False

    def scores(self, contexts: Sequence[Context]) -> np.ndarray:
        bags = bag_matrix([context.query.keywords for context in contexts], self.weights.shape[0])
        return (bags @ self.weights).toarray() + self.popularity


@dataclass
class EaseScorer(KeywordScorer):
    """EASE's scores, for searches times the query's popularity to `query_power`.

    `inverse` and `diagonal` are from `solve_ease`. `floor` keeps items that EASE scores at zero or
    less in order.
    """

    tag = "ease"
    seen: sp.csr_array
    inverse: np.ndarray
    diagonal: np.ndarray
    query_power: float
    floor: float

    def is_personal(self, context: Context) -> bool:
        return Scorer.is_personal(self, context)

    def forgetting(self, users: np.ndarray) -> "EaseScorer":
        """Take the users' rows out of X. K loses their rows and columns by a Schur complement."""
        gone = np.isin(np.arange(self.seen.shape[0]), users)
        seen = sp.csr_array(sp.diags_array((~gone).astype(np.float32)) @ self.seen)
        seen.eliminate_zeros()
        inverse = self.inverse
        if len(inverse) != len(self.diagonal) and gone.any():
            inverse = inverse - inverse[:, gone] @ np.linalg.solve(
                inverse[gone][:, gone], inverse[gone]
            )
        return replace(self, seen=seen, inverse=inverse)

    def scores(self, contexts: Sequence[Context]) -> np.ndarray:
        owned = [(*context.seen.tolist(), *context.untrained.tolist()) for context in contexts]
        places = {items: place for place, items in enumerate(dict.fromkeys(owned))}
        rows = bag_matrix(list(places), len(self.diagonal))
        scores = ease_scores(rows, self.seen, self.inverse, self.diagonal)
        scores = scores[[places[items] for items in owned]]
        if asked := [n for n, context in enumerate(contexts) if context.query.keywords]:
            popularity = super().scores([contexts[n] for n in asked])
            scores[asked] = (scores[asked].clip(0) + self.floor) * popularity**self.query_power
        return scores
