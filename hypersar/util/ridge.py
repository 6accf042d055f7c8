"""Ridge regression with a free intercept."""

import numpy as np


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
