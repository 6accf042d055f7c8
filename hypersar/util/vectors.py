"""Dense vectors, one to a line."""

import numpy as np

from hypersar.util.compiled import compiled


def normalised(vectors: np.ndarray) -> np.ndarray:
    """Return each line at length 1. A line of zeros stays so."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def spread_rows(rows: np.ndarray, numbers: np.ndarray, size: int) -> np.ndarray:
    """Return `size` rows of zeros, with the given ones at their `numbers`."""
    spread = np.zeros((size, *rows.shape[1:]), rows.dtype)
    spread[numbers] = rows
    return spread


@compiled()
def are_nonzero(vectors: np.ndarray) -> np.ndarray:
    """As `any(axis=1)`, but it reads each row only as far as it must."""
    return np.array([vector.any() for vector in vectors], np.bool_)
