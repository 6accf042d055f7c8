"""Vectors for the items that a model was not trained on, from their content alone."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.text.encodings import Encodings
from hypersar.util.ridge import sparse_ridge
from hypersar.util.sparse import idf, unit_rows
from hypersar.util.vectors import normalised

RIDGE, WELL_LEARNT_PEOPLE = 0.5, 20
# Guesses get their full length where, for items held out, they reach this cosine with the truth.
SURE_COSINE, HELD_OUT_EVERY, LEAST_CONFIDENCE = 0.6, 10, 0.2
# There is always room for this many new items to each chosen one.
NEW_SHARE = 0.15


@dataclass
class ColdStartProjection:
    """A ridge regression of trained items' directions on their keywords, weighed by `idf`.

    Where items' text is encoded, on those `meanings` too. The last rows of `slopes` are theirs.
    `confidence` is the length of a guess: artists' names, say, tell little of their music.
    """

    idf: np.ndarray
    slopes: np.ndarray
    confidence: float

    @classmethod
    def fit(
        cls,
        bags: sp.csr_array,
        meanings: np.ndarray,
        directions: np.ndarray,
        people: np.ndarray,
    ) -> "ColdStartProjection":
        """Each argument has a row for each trained item."""
        having = bags.sum(axis=0)
        projection = cls(idf(having, len(people)) * (having > 0), np.zeros(0, np.float32), 1.0)
        weights = np.sqrt(np.minimum(people, WELL_LEARNT_PEOPLE) / WELL_LEARNT_PEOPLE)
        inputs, is_held = (
            projection._inputs(bags, meanings),
            np.arange(len(people)) % HELD_OUT_EVERY == 0,
        )
        guesses = normalised(
            inputs[is_held] @ sparse_ridge(inputs, directions, RIDGE, weights * ~is_held)
        )
        # Any guess has some cosine with the truth, as most items lean one way.
        truth, guessed = directions[is_held], guesses.any(axis=1)
        cosines = ((guesses - guesses[guessed].sum(axis=0) / max(guessed.sum(), 1)) * truth).sum(
            axis=1
        )
        projection.confidence = float(
            np.clip(
                cosines[guessed].sum() / max(guessed.sum(), 1) / SURE_COSINE, LEAST_CONFIDENCE, 1
            )
        )
        projection.slopes = sparse_ridge(inputs, directions, RIDGE, weights)
        return projection

    def directions(self, bags: sp.csr_array, meanings: np.ndarray) -> np.ndarray:
        """Return a vector for each item, or zeros where its content says nothing."""
        # Items may have gained their first text since the fit.
        inputs = self._inputs(bags, meanings[:, : len(self.slopes) - len(self.idf)])
        return normalised(inputs @ self.slopes) * np.float32(self.confidence)

    def _inputs(self, bags: sp.csr_array, meanings: np.ndarray) -> sp.csr_array:
        keywords = unit_rows(sp.csr_array(bags * self.idf))
        return sp.csr_array(sp.hstack([keywords, sp.csr_array(meanings)]))


def meanings_of(encodings: Encodings | None, items: np.ndarray) -> np.ndarray:
    """Return [items, width] vectors of their text, with no width if it is not encoded."""
    return encodings.directions(items) if encodings else np.zeros((len(items), 0), np.float32)


def log_popularities(log: Log, is_new: np.ndarray, power: float) -> np.ndarray:
    """Return each item's log popularity, of which scores take `power` times.

    New items that outnumber what the log gives reason to expect divide its odds among them. By Good
    and Turing, the next row's item is new about as often as a row is its item's only one.
    """
    rows = np.bincount(log.item)
    lone = int(np.count_nonzero(rows == 1))
    expected = max(NEW_SHARE, lone / max(len(log) - lone, 1)) * int(np.count_nonzero(rows))
    excess = max(1.0, is_new.sum() / (expected or np.inf))
    return np.where(is_new, np.float32(-np.log(excess) / (power or 1)), np.log1p(log.popularity))
