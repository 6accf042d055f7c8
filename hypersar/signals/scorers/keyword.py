"""The baselines that rank from counts, with no embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hypersar.signals.scorers.base import Context, Scorer
from hypersar.util.sparse import bag_matrix


@dataclass
class KeywordScorer(Scorer):
    """The sum of the query's lines of `weights` [keywords, items], plus a faint `popularity`."""

    weights: sp.csr_array
    popularity: np.ndarray

    @property
    def is_personal(self) -> bool:
        return False

    def scores(self, contexts: Sequence[Context]) -> np.ndarray:
        bags = bag_matrix([context.query.keywords for context in contexts], self.weights.shape[0])
        return (bags @ self.weights).toarray() + self.popularity


@dataclass
class EaseScorer(KeywordScorer):
    """EASE's r(I - P / diag P), for searches times the query's popularity to `query_power`.

    `inverse` is P = (XᵀX + λI)⁻¹. Where users are fewer than items it is K = (XXᵀ + λI)⁻¹
    instead, as λP = I - XᵀKX. `floor` keeps items that EASE scores at zero or less in order.
    """

    seen: sp.csr_array
    inverse: np.ndarray
    diagonal: np.ndarray
    query_power: float
    floor: float

    @property
    def is_personal(self) -> bool:
        return True

    def scores(self, contexts: Sequence[Context]) -> np.ndarray:
        owned = [(*context.seen.tolist(), *context.history.tolist()) for context in contexts]
        places = {items: place for place, items in enumerate(dict.fromkeys(owned))}
        rows = bag_matrix(list(places), len(self.diagonal))
        if len(self.inverse) == len(self.diagonal):
            solved = rows @ self.inverse
        else:
            solved = rows - ((rows @ self.seen.T).toarray() @ self.inverse) @ self.seen
        scores = np.asarray(rows - solved / self.diagonal)[[places[items] for items in owned]]
        if asked := [n for n, context in enumerate(contexts) if context.query.keywords]:
            popularity = super().scores([contexts[n] for n in asked])
            scores[asked] = (scores[asked].clip(0) + self.floor) * popularity**self.query_power
        return scores
