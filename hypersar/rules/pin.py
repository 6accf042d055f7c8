"""A pinned item stands at its place, or last if the list is shorter, and the others make room.

A pin never shows an item that the request would not show otherwise: a filter beats it.
"""

from collections.abc import Mapping

import numpy as np

from hypersar.rules.listing import Entries


def with_pins(others: Entries, pinned: Entries, place_of: Mapping[int, int]) -> Entries:
    """`place_of` has each pinned item's place, from 1."""
    places = np.array([place_of[item] for item in pinned.items.tolist()])
    pinned, places = pinned[places.argsort()], np.sort(places)
    ahead = (places - 1 - np.arange(len(places))).clip(max=len(others))
    return Entries(
        np.insert(others.items, ahead, pinned.items),
        np.insert(others.scores.astype(np.float64), ahead, pinned.scores),
    )
