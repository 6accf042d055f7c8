"""With `group_by`, only the first item of each value of an attribute is shown, on any page.

In a search, that is the first that matches, if any does. An item with several values goes by its
first, and one with none is a group of its own.
"""

import numpy as np

from hypersar.rules.columns import Column
from hypersar.rules.listing import Entries, Listing

# Each round asks for so many times as many items as the last, as groups are of unknown size.
GROWTH = 4


def one_of_each(
    groups: Column, listing: Listing, among: np.ndarray, matching: np.ndarray, count: int
) -> Entries:
    """Return the items that stand for the first `count` groups."""
    found, asked, has_match = Entries.joined([]), GROWTH * count, groups.counts(matching) > 0
    while len(listed := listing(among, asked)):
        more = listed[matching[listed.items] | ~has_match[groups.value[listed.items]]]
        more = more[np.sort(np.unique(groups.value[more.items], return_index=True)[1])]
        if len(found := Entries.joined([found, more])) >= count:
            break
        among, asked = without_groups_of(groups, more.items, among), min(GROWTH * asked, len(among))
        among[listed.items] = False
    return found[:count]


def without_groups_of(groups: Column, items: np.ndarray, among: np.ndarray) -> np.ndarray:
    left = among.copy()
    for group in groups.value[items].tolist():
        left[groups.having(group, group + 1)] = False
    return left
