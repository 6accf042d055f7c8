"""Ridge regression with a free intercept."""

import numpy as np


def ridge(x: np.ndarray, y: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Return float32 slopes and intercepts, for y ≈ x @ slopes + intercepts.

    `y` is [rows, targets], dense or sparse.
    """
    centre = x.mean(axis=0, dtype=np.float64)
    x = x - centre
    slopes = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ y)
    return slopes.astype(np.float32), (y.mean(axis=0) - centre @ slopes).astype(np.float32)
