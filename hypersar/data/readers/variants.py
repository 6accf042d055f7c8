"""Merge the rows that an export has for an item's variants into one row for the item."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hypersar.data.arrays import flattened
from hypersar.data.catalogue import TEXT_COLUMNS
from hypersar.data.items import Items
from hypersar.data.variants import merged
from hypersar.util.errors import HypersarError


def merge_variants(table: pa.Table) -> Items:
    """Return one row for each item, and the rows that were merged."""
    item, names = pd.factorize(table["item"].to_pandas())
    if len(names) == len(table):
        return Items(table)
    columns = {name: _merged(name, table[name], item, names) for name in table.column_names}
    attributes = table.select([name for name in columns if name not in TEXT_COLUMNS])
    return Items(pa.table(columns), attributes.filter(np.bincount(item)[item] > 1))


def _merged(name: str, cells: pa.ChunkedArray, item: np.ndarray, names: pd.Index) -> pa.Array:
    column = merged(cells.combine_chunks(), item, len(names))
    if name not in TEXT_COLUMNS or not pa.types.is_list(column.type):
        return column
    if name == "title":
        twice = names[np.argmax(np.bincount(flattened(column)[0]) > 1)]
        raise HypersarError(f"The catalogue gives {twice!r} more than one title.")
    return pc.list_element(column, 0)
