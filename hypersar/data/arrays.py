"""Operations on Arrow columns whose cells hold one value, a list of values, or null."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def is_filled(column: pa.Array) -> np.ndarray:
    return column.is_valid().to_numpy(zero_copy_only=False)


def flattened(column: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return a column's values, each with the number of its row."""
    rows = np.arange(len(column))
    if pa.types.is_list(column.type):
        rows, column = pc.list_parent_indices(column).to_numpy(), column.flatten()
    return rows[is_filled(column)], column.drop_null()


def gathered(rows: np.ndarray, values: pa.Array, size: int) -> pa.Array:
    """Return a column with each row's distinct values. It has lists only if a row has several."""
    codes = values.dictionary_encode().indices.to_numpy()
    kept = np.flatnonzero(~pd.Index(rows.astype(np.int64) * len(values) + codes).duplicated())
    values = values.take(kept[np.argsort(rows[kept], kind="stable")])
    counts = np.bincount(rows[kept], minlength=size)
    starts = np.append(0, counts.cumsum())
    if counts.max(initial=0) <= 1:
        return values.take(pa.array(starts[:-1], mask=counts == 0))
    return pa.ListArray.from_arrays(starts.astype(np.int32), values, mask=pa.array(counts == 0))


def overwritten(held: pa.Array, numbers: np.ndarray, new: pa.Array) -> pa.Array:
    """Return a column with some rows replaced, except those whose `new` value is null."""
    if pa.types.is_null(held.type):
        held = held.cast(new.type)
    if held.type != new.type:
        held, new = as_lists(held), as_lists(new)
    present = np.flatnonzero(is_filled(new))
    sources = np.arange(len(held))
    sources[numbers[present]] = len(held) + present
    return pa.concat_arrays([held, new]).take(sources)


def cleared(column: pa.Array, rows: np.ndarray) -> pa.Array:
    """Return a column with null in some rows."""
    every = np.arange(len(column))
    return column.take(pa.array(every, mask=np.isin(every, rows)))


def without_nan(column: pa.Array) -> pa.Array:
    """Return a column without its NaN values."""
    if column.type not in (pa.float64(), pa.list_(pa.float64())):
        return column
    rows, values = flattened(column)
    kept = ~np.isnan(values.to_numpy())
    return column if kept.all() else gathered(rows[kept], values.filter(kept), len(column))


def as_lists(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type):
        return column
    filled = is_filled(column)
    starts = np.append(0, filled.cumsum()).astype(np.int32)
    return pa.ListArray.from_arrays(starts, column.drop_null(), mask=pa.array(~filled))


def cell_codes(column: pa.Array) -> np.ndarray:
    """Return an integer for each cell that is equal for equal cells, and -1 for null."""
    if pa.types.is_list(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), "\0")
    return column.dictionary_encode().indices.fill_null(-1).to_numpy()
