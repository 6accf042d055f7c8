"""Damp the directions that most users share, so that what is particular to each counts more."""

from dataclasses import replace

import numpy as np

from hypersar.signals.scorers.dot import DotScorer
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


def whitened(scorer: DotScorer, power: float) -> DotScorer:
    """Return the scorer with the users' vectors for recommendations whitened."""
    if not power:
        return scorer
    return replace(scorer, users=np.stack([whiten(scorer.users[0], power), *scorer.users[1:]]))
