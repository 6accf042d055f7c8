"""Ridge regression."""

from functools import partial

import numpy as np
import scipy.sparse as sp

from hypersar.util.cores import in_threads

MAX_STEPS, TOLERANCE, TARGETS_AT_ONCE = 50, 1e-3, 32


def ridge(
    x: np.ndarray, y: np.ndarray, penalty: float, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return float32 slopes and intercepts, for y ≈ x @ slopes + intercepts.

    `y` is [rows, targets], dense or sparse. `weights` says how much each row counts.
    """
    weights = np.ones(len(x)) if weights is None else weights
    shares = weights / weights.sum()
    centre = shares @ x
    x = x - centre
    weighted = x.T * weights
    slopes = np.linalg.solve(weighted @ x + penalty * np.eye(x.shape[1]), weighted @ y)
    return slopes.astype(np.float32), (shares @ y - centre @ slopes).astype(np.float32)


def sparse_ridge(x: sp.csr_array, y: np.ndarray, penalty: float, weights: np.ndarray) -> np.ndarray:
    """Return slopes with no intercept, by conjugate gradients on several targets at once."""
    x = sp.csr_array(x, dtype=np.float32)
    weighted = sp.csr_array(x.T @ sp.diags_array(weights.astype(np.float32)))
    parts = (y[:, n : n + TARGETS_AT_ONCE] for n in range(0, y.shape[1], TARGETS_AT_ONCE))
    return np.hstack(list(in_threads(partial(_solved, x, weighted, penalty), parts)))


def _solved(x: sp.csr_array, weighted: sp.csr_array, penalty: float, y: np.ndarray) -> np.ndarray:
    residual = weighted @ y.astype(np.float32)
    slopes, direction, size = (
        np.zeros_like(residual),
        residual.copy(),
        _columnwise(residual, residual),
    )
    enough = TOLERANCE**2 * size
    for _ in range(MAX_STEPS):
        if (size <= enough).all():
            break
        image = weighted @ (x @ direction) + np.float32(penalty) * direction
        step = size / _columnwise(direction, image).clip(1e-30)
        slopes += step * direction
        residual -= step * image
        size, earlier = _columnwise(residual, residual), size
        direction = residual + size / earlier.clip(1e-30) * direction
    return slopes


def _columnwise(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)
