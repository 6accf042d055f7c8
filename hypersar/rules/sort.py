"""A sort puts all the items that match in the order of an attribute, those that lack it last.

Items of one value go by their scores, and only there do boosts and critiques show.
The items that do not match follow, by their scores too.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hypersar.rules.columns import Columns
from hypersar.rules.conditions import marked, meeting_by_row
from hypersar.rules.listing import Entries, Listing, first


def ranks_by(columns: Columns, sort: str, where: Mapping[str, Any]) -> np.ndarray:
    """Return each item's rank for a `sort` such as "price", or "-price" for the greatest first.

    An item with variants goes by the first of those that meet `where`.
    """
    column = columns.by_row(name := sort.removeprefix("-"))
    if column.kind == "text" and name.strip().casefold() != "title":
        column = column.dates() or column.numbers() or column
    ranks = column.ranks[int(sort.startswith("-"))]
    if not columns.varies(name):
        return ranks
    size = len(columns.catalogue)
    by_item, meets = ranks[:size].copy(), meeting_by_row(columns, where)[size:]
    np.minimum.at(by_item, columns.catalogue.variants.item[meets], ranks[size:][meets])
    return by_item


def in_order_of(ranks: np.ndarray, matches: np.ndarray, scored: Listing) -> Listing:
    """`scored` lists items by their scores."""

    def listing(among: np.ndarray, count: int) -> Entries:
        if not len(items := np.flatnonzero(among & matches)):
            return scored(among, count)
        own, place = ranks[items], min(count, len(items)) - 1
        last = np.partition(own, place)[place]
        # The last value may be that of half the catalogue, so its items wait until they are next.
        if not len(before := items[own < last]):
            return scored(marked(len(among), [items[own == last]]), count)
        found = first(scored, marked(len(among), [before]), len(before))
        return found[np.argsort(ranks[found.items], kind="stable")]

    return listing
