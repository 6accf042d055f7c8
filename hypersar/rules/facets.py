"""Facets count, for each value of an attribute, all the items that match and have it."""

from typing import Any

import numpy as np

from hypersar.rules.columns import Column
from hypersar.util.top import top_k

MOST_VALUES = 1_000


def facet(column: Column, matches: np.ndarray) -> dict[Any, int]:
    """Return the commonest values, with their counts. A whole number is an int."""
    counts = column.counts(matches)
    present = np.flatnonzero(counts)
    best = present[top_k(counts[present], MOST_VALUES)]
    labels = column.labels[best].tolist()
    if column.kind == "number":
        labels = [int(label) if label.is_integer() else label for label in labels]
    return dict(zip(labels, counts[best].tolist(), strict=True))
