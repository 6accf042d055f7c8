"""An embedder's vectors, made ready for layer 0."""

from dataclasses import dataclass

import numpy as np

from hypersar.text.embedders import Embedder


@dataclass(frozen=True)
class KeywordFeatures:
    """`values` is (vectors - mean) @ basis: the main components, with a mean length of 1.

    A keyword that the embedder has no vector for has zeros.
    """

    embedder: Embedder
    mean: np.ndarray
    basis: np.ndarray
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
        return cls(embedder, *(part.astype(np.float32) for part in (mean, basis, centred @ basis)))


@dataclass(frozen=True)
class KeywordGuesser:
    """Layer 0 for text that was not in training: the learned projection, with no residual."""

    embedder: Embedder
    mean: np.ndarray
    projection: np.ndarray

    def guess(self, texts: list[str], cached: bool) -> dict[str, np.ndarray]:
        vectors = self.embedder.cached(texts) if cached else self.embedder.embed(texts)
        return {
            text: (vector - self.mean) @ self.projection
            for text, vector in zip(texts, vectors, strict=True)
            if vector.any()
        }
