"""A large table as the file that it had, and the few rows that have changed since."""

import numpy as np

from hypersar.util.compiled import compiled

# A file has room for this share of further rows, and is written again when as many have changed.
SHARE = 1 / 16


def changed_rows(table: np.ndarray, base: np.ndarray | None) -> np.ndarray | None:
    """Return the rows in which a table differs from a `base`, if it may be stored as a patch."""
    if base is None or len(base) < len(table) or base.dtype != table.dtype:
        return None
    if base.shape[1:] != table.shape[1:]:
        return None
    rows = np.flatnonzero(_differ(table, base))
    return rows if len(rows) <= SHARE * len(table) else None


def patched(base: np.ndarray, length: int, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of a mapped `base`, only the pages that have these rows are copied."""
    base[rows] = values
    return base[:length]


@compiled()
def _differ(table: np.ndarray, base: np.ndarray) -> np.ndarray:
    differs = np.zeros(len(table), np.bool_)
    for row in range(len(table)):
        count = 0
        for place in range(table.shape[1]):
            count += table[row, place] != base[row, place]
        differs[row] = count > 0
    return differs
