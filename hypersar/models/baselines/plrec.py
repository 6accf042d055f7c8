"""PLRec: users are projected by a truncated SVD, and items are ridge-regressed on them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import svds

from hypersar.models.base import BaseModel
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.settings import require_positive


@dataclass
class Options:
    rank: int
    ridge: float

    def __post_init__(self) -> None:
        require_positive("model", self, "rank", "ridge")


class Model(BaseModel):
    tag, options_type = "plrec", Options

    def scorer(self) -> DotScorer:
        seen, rank = self.corpus.seen.astype(np.float64), self.options.rank
        if 0 < rank < min(seen.shape):
            _, singular, right = svds(seen, rank, rng=np.random.default_rng(self.seed))
        else:
            _, singular, right = np.linalg.svd(seen.toarray(), full_matrices=False)
        users = seen @ (right.T * np.sqrt(singular))
        gram = users.T @ users + self.options.ridge * np.eye(users.shape[1])
        items = np.ascontiguousarray(np.linalg.solve(gram, (seen.T @ users).T).T, np.float32)
        return DotScorer(items, users[None].astype(np.float32), keywords=items[:0])
