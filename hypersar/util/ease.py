"""EASE (Steck, 2019): item-to-item weights I - P / diag P, where P = (XᵀX + λI)⁻¹."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp

ITEMS_AT_ONCE = 256


def solve_ease(x: sp.csr_array, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the inverse of the smaller Gram matrix, and P's diagonal on the same scale.

    That is P itself, or with fewer users than items K = (XXᵀ + λI)⁻¹, as λP = I - XᵀKX.
    """
    by_items, items = x.shape[1] <= x.shape[0], sp.csr_array(x.T)
    gram = (items @ x if by_items else x @ items).toarray()
    gram[np.diag_indices(len(gram))] += ridge
    inverse = scipy.linalg.inv(gram, overwrite_a=True).astype(np.float32, copy=False)
    if by_items:
        return inverse, inverse.diagonal().copy()
    parts = (items[n : n + ITEMS_AT_ONCE] for n in range(0, x.shape[1], ITEMS_AT_ONCE))
    return inverse, 1 - np.concatenate([(part * (part @ inverse)).sum(axis=1) for part in parts])


def ease_scores(
    histories: sp.csr_array, x: sp.csr_array, inverse: np.ndarray, diagonal: np.ndarray
) -> np.ndarray:
    """Return `histories` times the weights, from what `solve_ease` gave for `x`."""
    if len(inverse) == len(diagonal):
        scores, own = (histories @ inverse) / -diagonal, histories.tocoo()
    else:
        users = (histories @ x.T).sorted_indices() @ inverse
        scores = np.ascontiguousarray(users @ sp.csr_array(x / diagonal))
        own = (histories * (1 - 1 / diagonal)).tocoo()
    np.add.at(scores, own.coords, own.data)
    return scores
