"""Damp the directions that most users share, so that what is particular to each counts more."""

import numpy as np

from hypersar.util.vectors import normalised

# Directions that hardly any user has are noise, and must not be blown up.
FLOOR = 0.02


def whiten(vectors: np.ndarray, power: float) -> np.ndarray:
    """Return U (UᵀU)^-power for the unit rows U, with each row back at its own length."""
    units = normalised(vectors)
    spread, axes = np.linalg.eigh(units.T @ units)
    spread = spread / (spread.mean() or 1) + FLOOR
    damped = units @ (axes * spread**-power) @ axes.T
    return normalised(damped) * np.linalg.norm(vectors, axis=1, keepdims=True)
