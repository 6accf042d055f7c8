"""Latent linear critiquing (Li, Sanner, Luo and Wu, 2020): φ = θ_0·z + Σ θ_t·z^t."""

from abc import ABC, abstractmethod
from functools import lru_cache

import numpy as np

from hypersar.rules.critiques.base import Method, State
from hypersar.rules.critiques.programs import rank_weights, score_weights
from hypersar.signals.batch import Context
from hypersar.signals.history import Histories
from hypersar.signals.scorers.base import Scorer
from hypersar.signals.scorers.dot import dot_product
from hypersar.text.keyphrases import Keyphrases
from hypersar.util.errors import HypersarError
from hypersar.util.ridge import ridge
from hypersar.util.top import top_k

CO_EMBEDDING_RIDGE = 100.0
CACHED_KEYPHRASES = 256


class Latent(Method, ABC):
    """Scores are linear in φ, so the items' scores under each z^t are combined, not the z^t."""

    def __init__(self, scorer: Scorer | None, keyphrases: Keyphrases, histories: Histories) -> None:
        super().__init__(scorer, keyphrases, histories)
        scorer = dot_product(scorer, "the latent methods")
        self.usage = keyphrases.by_user.toarray()
        if not len(self.usage):
            raise HypersarError("The latent methods need a log with users.")
        contexts = (Context.of_user(histories, user) for user in range(len(self.usage)))
        users = np.array([scorer.context_vector(context) for context in contexts])
        items = scorer.item_vectors()
        self.embedding, self.bias = ridge(self.usage, users, CO_EMBEDDING_RIDGE)
        self._under_bias = items @ self.bias
        self._under = lru_cache(CACHED_KEYPHRASES)(lambda k: items @ self.embedding[k])

    def rescore(self, state: State) -> np.ndarray:
        if state.critiques[-1].liked:
            raise HypersarError("The latent methods take only dislikes. Use the method 'default'.")
        usage = self.usage[state.user] if state.user >= 0 else self.usage.mean(axis=0)
        eligible, mean = state.first > -np.inf, usage.mean()
        parts = np.empty((len(state.critiques) + 1, len(eligible)), np.float32)
        parts[0] = np.where(eligible, state.first, 0)
        for part, (keyphrase, _) in zip(parts[1:], state.critiques, strict=True):
            np.multiply(self._under(keyphrase), -max(usage[keyphrase], mean), out=part)
            part += self._under_bias
        return np.where(eligible, self.weights(state, parts).astype(np.float32) @ parts, -np.inf)

    @abstractmethod
    def weights(self, state: State, parts: np.ndarray) -> np.ndarray:
        """Return θ. `parts` is [T + 1, items]."""


class UniformAverage(Latent):
    def weights(self, state: State, parts: np.ndarray) -> np.ndarray:
        return np.full(len(parts), 1 / len(parts))


class BalancedAverage(Latent):
    def weights(self, state: State, parts: np.ndarray) -> np.ndarray:
        return np.append(0.5, np.full(len(parts) - 1, 0.5 / (len(parts) - 1)))


class Optimised(Latent, ABC):
    top: int

    def sides(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        """Return I⁺ and I⁻: the top items with, and without, a keyphrase critiqued so far."""
        has = np.zeros(len(state.scores), bool)
        for keyphrase, _ in state.critiques:
            has[self.having(keyphrase)] = True
        having, lacking = np.flatnonzero(has), np.flatnonzero(~has)
        return (
            having[top_k(state.scores[having], self.top)],
            lacking[top_k(state.scores[lacking], self.top)],
        )


class ScoreOptimised(Optimised):
    top = 100

    def weights(self, state: State, parts: np.ndarray) -> np.ndarray:
        return score_weights(*(parts[:, side].T for side in self.sides(state)))


class RankOptimised(Optimised):
    top = 10

    def before(self, state: State) -> np.ndarray:
        return state.scores

    def weights(self, state: State, parts: np.ndarray) -> np.ndarray:
        (having, lacking), before = self.sides(state), self.before(state)
        return rank_weights(
            parts[:, having].T, parts[:, lacking].T, before[having], before[lacking]
        )


class StaticRankOptimised(RankOptimised):
    def before(self, state: State) -> np.ndarray:
        return state.first
