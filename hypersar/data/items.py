"""A table of items as it was read, before a catalogue takes it in."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hypersar.data.ids import Ids
from hypersar.data.reading import UNKNOWN_LAYOUT, Layout

NO_ROWS = pa.table({"item": pa.array([], pa.string())})


@dataclass(frozen=True)
class Items:
    """Some items and their cells.

    table: The column `item`, with each id once, and others in the types that a `Catalogue` holds.
    variant_rows: The attributes of the items that had several rows, as they were before merging.
    units: The currency or unit of each number attribute that has one.
    layout: What the file showed of itself.
    """

    table: pa.Table
    variant_rows: pa.Table = field(default_factory=lambda: NO_ROWS)
    units: dict[str, str] = field(default_factory=dict)
    layout: Layout = UNKNOWN_LAYOUT

    @property
    def names(self) -> pd.Series:
        """The ids, in the order of the file."""
        return self.table["item"].to_pandas()

    @cached_property
    def ids(self) -> Ids:
        """The same, for looking up."""
        return Ids(self.names.to_numpy(object))

    def filter(self, mask: np.ndarray) -> "Items":
        table, rows = self.table.filter(mask), self.variant_rows
        return replace(
            self, table=table, variant_rows=rows.filter(pc.is_in(rows["item"], table["item"]))
        )

    def respelt(self, spell: Callable[[pd.Series], pd.Series]) -> "Items":
        """Return the items with other spellings of their ids."""

        def of(table: pa.Table) -> pa.Table:
            ids = pa.array(spell(table["item"].to_pandas()), pa.string())
            return table.set_column(table.column_names.index("item"), "item", ids)

        return replace(self, table=of(self.table), variant_rows=of(self.variant_rows))
