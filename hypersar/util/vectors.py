"""Dense vectors, one to a line."""

import numpy as np


def normalised(vectors: np.ndarray) -> np.ndarray:
    """Return each line at length 1. A line of zeros stays so."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
