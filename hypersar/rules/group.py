"""With `group_by`, only the first item of each value of an attribute is shown, on any page.

An item with several values goes by its first, and one with none is a group of its own.
"""

import numpy as np

from hypersar.rules.columns import Column
from hypersar.rules.listing import Entries, Listing

# Each round asks for so many times as many items as the last, as groups are of unknown size.
GROWTH = 4


def one_of_each(groups: Column, listing: Listing, among: np.ndarray, count: int) -> Entries:
    """Return the first items of the first `count` groups."""
    found, asked = Entries.joined([]), GROWTH * count
    while len(more := listing(among, asked)):
        more = more[np.sort(np.unique(groups.value[more.items], return_index=True)[1])]
        if len(found := Entries.joined([found, more])) >= count:
            break
        among, asked = without_groups_of(groups, more.items, among), min(GROWTH * asked, len(among))
    return found[:count]


def without_groups_of(groups: Column, items: np.ndarray, among: np.ndarray) -> np.ndarray:
    left = among.copy()
    for group in groups.value[items].tolist():
        left[groups.having(group, group + 1)] = False
    return left
