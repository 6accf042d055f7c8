"""Which items a request's `where`, `allow` and `deny` let through."""

import numpy as np

from hypersar.ranking.request import Request
from hypersar.rules.columns import Columns
from hypersar.rules.conditions import marked, meeting


def passing(columns: Columns, request: Request) -> np.ndarray:
    """Return a mark for each item that may be shown. The array may be the catalogue's own."""
    ids, passes = columns.catalogue.ids, columns.catalogue.listed
    if request.where:
        passes = passes & meeting(columns, request.where)
    if request.allow is not None:
        passes = passes & marked(len(ids), [ids.known(request.allow)])
    return passes & ~marked(len(ids), [ids.known(request.deny)]) if len(request.deny) else passes


def hiding(columns: Columns, request: Request, items: np.ndarray) -> dict[str, np.ndarray]:
    """Return, by attribute, those of some items that its condition keeps out."""
    items = items[columns.catalogue.listed[items]]
    where = request.where if len(items) else {}
    fails = {name: ~meeting(columns, {name: one})[items] for name, one in where.items()}
    # Where each condition holds for some variant, but no variant meets all, they share the blame.
    jointly = ~meeting(columns, where)[items] & ~np.any(list(fails.values()), axis=0)
    failing = {name: items[own | (jointly & columns.varies(name))] for name, own in fails.items()}
    return {name: own for name, own in failing.items() if len(own)}
