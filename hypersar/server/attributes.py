"""The attributes as a page offers them: what there is to filter by, and each item's values."""

import math
from typing import Any

import numpy as np

from hypersar.data.catalogue import Catalogue
from hypersar.data.log import DAY
from hypersar.rules.columns import Column, Columns
from hypersar.util.top import top_k

VALUES_OFFERED = 200


def describe_attributes(columns: Columns) -> list[dict[str, Any]]:
    """Describe each attribute by the items that are listed."""
    listed, found = columns.catalogue.listed, []
    for name, kind in columns.catalogue.attributes.items():
        uses = (column := columns[name]).counts(listed)
        used = np.flatnonzero(uses)
        described = {"name": name, "kind": kind, "distinct": len(used)}
        if kind == "text":
            commonest = column.labels[used[top_k(uses[used], VALUES_OFFERED)]]
            described |= {"values": sorted(commonest, key=str.casefold), **_days(column, listed)}
        elif kind == "number":
            numbers = list(filter(math.isfinite, column.labels[used]))
            described |= {"min": min(numbers, default=None), "max": max(numbers, default=None)}
            described |= {"unit": column.unit} if column.unit else {}
        found.append(described)
    return found


def _days(column: Column, listed: np.ndarray) -> dict[str, Any]:
    dates = column.dates(or_refuse=False)
    if dates is None or not len(times := dates.labels[dates.counts(listed) > 0]):
        return {}
    first, last = (str(np.datetime64(int(time // DAY), "D")) for time in times[[0, -1]])
    return {"is_dated": True, "min": first, "max": last}


def attributes_of(catalogue: Catalogue, item: int) -> dict[str, Any]:
    values = {name: catalogue.columns[name][item].as_py() for name in catalogue.attributes}
    return {name: value for name, value in values.items() if _is_json(value)}


def _is_json(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, float) else value is not None
