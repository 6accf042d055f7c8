"""A shop's export has a row for each variant of an item. The catalogue has one for the item."""

import logging

import numpy as np
import pandas as pd
import pyarrow as pa

from hypersar.data.catalogue import TEXT_COLUMNS, flattened
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)


def merge_variants(table: pa.Table) -> pa.Table:
    """An item has every value of any of its rows. It is true where any of them is."""
    item, names = pd.factorize(table["item"].to_pandas())
    if len(names) == len(table):
        return table
    repeats = np.flatnonzero(pd.Series(item).duplicated())
    logger.warning(
        "%d rows of the catalogue repeat an item (first: %r), and are read as its variants.",
        len(repeats),
        names[item[repeats[0]]],
    )
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    return pa.table({name: _merged(name, column, item, names) for name, column in columns.items()})


def _merged(name: str, column: pa.Array, item: np.ndarray, names: pd.Index) -> pa.Array:
    rows, values = flattened(column)
    pairs = pd.DataFrame({"item": item[rows], "value": values.to_pandas()}).drop_duplicates()
    is_further = pairs["item"].duplicated()
    if name == "title" and is_further.any():
        twice = names[pairs["item"][is_further].iloc[0]]
        raise HypersarError(f"The catalogue gives {twice!r} more than one title.")
    by_item, every = pairs.groupby("item")["value"], range(len(names))
    if pa.types.is_boolean(values.type):
        return pa.array(by_item.any().reindex(every), values.type, from_pandas=True)
    if name in TEXT_COLUMNS or not is_further.any():
        return pa.array(by_item.first().reindex(every), values.type, from_pandas=True)
    return pa.array(by_item.agg(list).reindex(every), pa.list_(values.type), from_pandas=True)
