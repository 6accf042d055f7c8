"""A pinned item stands at its place, or last if the list is shorter, and the others make room.

A pin never shows an item that the request would not show otherwise: a filter beats it.
"""

import numpy as np

from hypersar.rules.listing import Entries


def with_pins(others: Entries, pinned: Entries, places: np.ndarray) -> Entries:
    """`places` are those of the `pinned`, from 1 and rising."""
    ahead = (places - 1 - np.arange(len(places))).clip(max=len(others))
    return Entries(
        np.insert(others.items, ahead, pinned.items),
        np.insert(others.scores.astype(np.float64), ahead, pinned.scores),
    )
