"""The best k of a line of scores."""

import numpy as np

LEFT_OUT = -np.inf


def top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """Return up to k items, best first. Ties go to the lower number; LEFT_OUT never appears."""
    floor = np.partition(scores, -k)[-k] if k < len(scores) else LEFT_OUT
    candidates = np.flatnonzero(scores >= floor if floor > LEFT_OUT else scores > LEFT_OUT)
    return candidates[np.argsort(-scores[candidates], kind="stable")[:k]]
