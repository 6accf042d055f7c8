"""The items that a query names: by title, by a title's prefix, or by a code."""

import numpy as np

from hypersar.text.index import TextIndex, starting_with
from hypersar.text.queries import Query

# A code has none of the other features that a title has, and so counts for several titles.
BY_CODE = 4.0
SHORTEST_PLURAL = 4


def named_by(
    query: Query, index: TextIndex, may_be_plural: bool
) -> tuple[dict[int, float], dict[int, float]]:
    """Return the items whose whole name or code the query is, and those whose names it begins.

    The second has the root of the share of the name that was typed.
    """
    name = query.name
    span = starting_with(index.names, name) if name else slice(0, 0)
    lengths, items = index.name_lengths[span], index.named_item[span]
    whole = items[lengths == len(name)].tolist()
    if may_be_plural and not len(items) and len(name) >= SHORTEST_PLURAL:
        whole = index.with_name(name.removesuffix("s")).tolist()
    # An item's shortest name comes last, and stands.
    order = np.argsort(-lengths, kind="stable")
    typed = np.sqrt(len(name) / lengths[order])
    named = dict.fromkeys(whole, 1.0) | dict.fromkeys(query.coded, BY_CODE)
    return named, dict(zip(items[order].tolist(), typed.tolist(), strict=True))
