"""Vectors for the items that a model was not trained on, from their content alone."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hypersar.text.embedders import Embedder
from hypersar.util.ridge import sparse_ridge
from hypersar.util.sparse import unit_rows

RIDGE, WELL_LEARNT_PEOPLE = 1.0, 20
# A regression's guesses are short. This much of their lost length is given back.
BOLDNESS = 0.7
# New items start as popular as the usual item, until they are more than this share of the rest.
NEW_SHARE = 0.15


@dataclass
class Placer:
    """A ridge regression of trained items' directions on their keywords, weighed by `rarity`.

    With a sentence `encoder`, on their titles' vectors too. The last lines of `slopes` are those.
    """

    rarity: np.ndarray
    slopes: np.ndarray
    encoder: Embedder | None = None

    @classmethod
    def fit(
        cls,
        bags: sp.csr_array,
        titles: np.ndarray,
        directions: np.ndarray,
        people: np.ndarray,
        encoder: Embedder | None,
    ) -> "Placer":
        """Each argument but the last has a line for each trained item."""
        having = bags.sum(axis=0)
        rarity = (np.log1p(len(people) / having.clip(1)) * (having > 0)).astype(np.float32)
        placer = cls(rarity, np.zeros(0, np.float32), encoder)
        weights = np.sqrt(np.minimum(people, WELL_LEARNT_PEOPLE) / WELL_LEARNT_PEOPLE)
        placer.slopes = sparse_ridge(placer._inputs(bags, titles), directions, RIDGE, weights)
        return placer

    def directions(self, bags: sp.csr_array, titles: np.ndarray) -> np.ndarray:
        """Return a vector for each item, or zeros where its content says nothing."""
        guesses = self._inputs(bags, titles) @ self.slopes
        lengths = np.linalg.norm(guesses, axis=1, keepdims=True).clip(1e-12)
        return guesses * np.minimum(lengths**-BOLDNESS, 1 / lengths)

    def _inputs(self, bags: sp.csr_array, titles: np.ndarray) -> sp.csr_array:
        keywords = unit_rows(sp.csr_array(bags * self.rarity))
        if self.encoder is None or not len(titles):
            return sp.csr_array(sp.hstack([keywords, self._no_sentences(len(titles))]))
        sentences = self.encoder.for_documents().cached(titles.tolist()) * (titles != "")[:, None]
        return sp.csr_array(sp.hstack([keywords, unit_rows(sp.csr_array(sentences))]))

    def _no_sentences(self, count: int) -> sp.csr_array:
        return sp.csr_array((count, max(len(self.slopes) - len(self.rarity), 0)), dtype=np.float32)


def priors(popularity: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Return log popularity. The items that are new and placed share a bounded part of it."""
    chosen = popularity[popularity > 0]
    if not (len(chosen) and is_new.any()):
        return np.log1p(popularity)
    crowding = min(1.0, NEW_SHARE * len(chosen) / is_new.sum())
    start = np.log((1 + chosen.mean()) * crowding)
    return np.where(is_new & (popularity == 0), start, np.log1p(popularity))
