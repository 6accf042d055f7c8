"""An embedder's vectors, made ready for layer 0."""

from dataclasses import dataclass

import numpy as np

from hypersar.text.embedders import Embedder
from hypersar.util.ridge import ridge
from hypersar.util.vectors import normalised

GUESS_RIDGE, WELL_LEARNT_ROWS = 3.0, 200


@dataclass(frozen=True)
class KeywordFeatures:
    """`values` is the main components of `vectors` - `mean`, with a mean length of 1.

    A keyword that the embedder has no vector for has zeros.
    """

    embedder: Embedder
    mean: np.ndarray
    vectors: np.ndarray
    values: np.ndarray

    @classmethod
    def fit(cls, embedder: Embedder, keywords: list[str], components: int) -> "KeywordFeatures":
        vectors = embedder.cached(keywords).astype(np.float64)
        present = vectors.any(axis=1, keepdims=True)
        count = max(present.sum(), 1)
        mean = vectors.sum(axis=0) / count
        centred = (vectors - mean) * present
        basis = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :components]
        basis = basis / (np.sqrt(np.square(centred @ basis).sum() / count) or 1)
        return cls(
            embedder, *(part.astype(np.float32) for part in (mean, vectors, centred @ basis))
        )


@dataclass(frozen=True)
class OovProjection:
    """A keyword vector for text that was not in training, from its embedder vector alone."""

    embedder: Embedder
    mean: np.ndarray
    projection: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(
        cls, features: KeywordFeatures, trained: np.ndarray, counts: np.ndarray
    ) -> "OovProjection":
        """Refit the projection to the `trained` keyword vectors, residuals included.

        Common keywords count for more, as their vectors are better learnt.
        """
        weights = np.minimum(counts, WELL_LEARNT_ROWS) * features.vectors.any(axis=1) + 1e-9
        inputs = normalised(features.vectors - features.mean)
        fitted = ridge(inputs, trained, GUESS_RIDGE, weights / weights.mean())
        return cls(features.embedder, features.mean, *fitted)

    def guess(self, vector: np.ndarray) -> np.ndarray:
        """Return the keyword vector for one of the `embedder`'s."""
        return normalised(vector[None] - self.mean)[0] @ self.projection + self.offset
