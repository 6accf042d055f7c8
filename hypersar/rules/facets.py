"""Facets count, for each value of an attribute, all the items that match and have it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hypersar.rules.columns import Column, Columns
from hypersar.rules.conditions import meeting_by_row
from hypersar.util.top import top_k

MOST_VALUES = 1_000


def facet(
    columns: Columns, name: str, where: Mapping[str, Any], matches: np.ndarray
) -> dict[Any, int]:
    """Return the commonest values, with their counts. A whole number is an int.

    An item with variants counts once for each value of those variants that meet `where`.
    """
    column = columns.by_row(name)
    if columns.varies(name):
        counts = _counts_with_variants(columns, column, where, matches)
    else:
        counts = column.counts(matches)
    present = np.flatnonzero(counts)
    best = present[top_k(counts[present], MOST_VALUES)]
    labels = column.labels[best].tolist()
    if column.kind == "number":
        labels = [int(label) if label.is_integer() else label for label in labels]
    return dict(zip(labels, counts[best].tolist(), strict=True))


def _counts_with_variants(
    columns: Columns, column: Column, where: Mapping[str, Any], matches: np.ndarray
) -> np.ndarray:
    size, width = len(matches), len(column.values)
    item = np.append(np.arange(size), columns.catalogue.variants.item)
    counted = (matches[item] & meeting_by_row(columns, where))[column.item]
    pairs = pd.unique(item[column.item[counted]] * width + column.value[counted])
    return np.bincount(pairs % width, minlength=width)
