"""A new item is recommended at least as high as its content would put it if it were as popular as
an item that people usually choose.

The reranker gives an item that nobody has chosen its true odds, which are too low for it ever to be
shown. So the first stage gives it a boost, and this rule keeps it at its first-stage place or
better. It only ever lifts new items, and does not act in searches.
"""

from dataclasses import replace

import numpy as np

from hypersar.signals.candidates import Candidates
from hypersar.util.top import EXCLUDED


def new_item_boosts(popularity: np.ndarray, has_vector: np.ndarray, prior: float) -> np.ndarray:
    """Return what each item's first-stage score gains. `prior` is the weight of log popularity."""
    usual = np.average(np.log1p(popularity), weights=popularity) if popularity.any() else 0
    return (prior * usual * (has_vector & (popularity == 0))).astype(np.float32)


def lift_new_items(candidates: Candidates, new_item_boost: np.ndarray, places: int) -> Candidates:
    """The first `places` of the candidates are in first-stage order."""
    is_new = (new_item_boost[candidates.items] > 0) & candidates.mask
    is_new[:, places:] = False
    if not is_new.any():
        return candidates
    others = -np.sort(np.where(is_new, -EXCLUDED, -candidates.scores), axis=1)
    ahead = (~is_new).cumsum(axis=1).clip(max=is_new.shape[1] - 1)
    bar = np.nextafter(np.take_along_axis(others, ahead, axis=1), np.float32(np.inf))
    return replace(
        candidates, scores=np.where(is_new, candidates.scores.clip(bar), candidates.scores)
    )
