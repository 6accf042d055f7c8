"""The variants of items, such as a shirt's sizes, each with its own price and stock."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from hypersar.data.arrays import as_lists, cell_codes, flattened, gathered, is_filled


@dataclass(frozen=True)
class Variants:
    """A table with one row for each variant of the items that have several.

    item: The number of each variant's item.
    columns: The attributes in which some item's variants differ. A cell is a list, or null.
    """

    item: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    columns: dict[str, pa.Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.item)

    @classmethod
    def joined(cls, first: "Variants", *others: "Variants") -> "Variants":
        """Concatenate tables that have the same columns."""
        parts = first, *others
        columns = {n: pa.concat_arrays([one.columns[n] for one in parts]) for n in first.columns}
        return cls(np.concatenate([one.item for one in parts]), columns)

    def filter(self, mask: np.ndarray) -> "Variants":
        return Variants(self.item[mask], {n: one.filter(mask) for n, one in self.columns.items()})

    def without(self, items: np.ndarray) -> "Variants":
        return self.filter(~np.isin(self.item, items))

    def pruned(self) -> "Variants":
        """Drop the attributes and the items in which no two variants differ."""
        codes = {name: cell_codes(column) for name, column in self.columns.items()}
        differs = {name: own != own[self._first] for name, own in codes.items()}
        columns = {name: self.columns[name] for name, own in differs.items() if own.any()}
        varies = np.any([np.zeros(len(self), bool), *differs.values()], axis=0)
        return Variants(self.item, columns).filter(np.isin(self.item, self.item[varies]))

    def filled_down(self, varying: Collection[str]) -> "Variants":
        """Copy an item's first cell to its other rows, in columns that are written once per item.

        Shopify writes a product's vendor and tags on its first row only. In a column that is
        known to be `varying`, or that varies in any other way, a blank means no value.
        """
        columns, is_later = dict(self.columns), self._first != np.arange(len(self))
        for name in columns.keys() - set(varying):
            codes = cell_codes(columns[name])
            repeats = np.isin(self.item, self.item[is_later & (codes >= 0)])
            if (codes == codes[self._first])[repeats].all():
                columns[name] = columns[name].take(self._first)
        return replace(self, columns=columns)

    def completed(self, by_item: Mapping[str, pa.Array], names: Iterable[str]) -> "Variants":
        """Return the named columns. Where no variant of an item has a value, all get the item's."""
        columns, rows = {}, np.arange(len(self))
        for name in names:
            shared = as_lists(by_item[name].take(self.item))
            own = self.columns.get(name, shared)
            has_own = np.isin(self.item, self.item[is_filled(own)])
            columns[name] = pa.concat_arrays([shared, own]).take(rows + len(self) * has_own)
        return Variants(self.item, columns)

    @cached_property
    def _first(self) -> np.ndarray:
        """The index of the first row of each row's item."""
        _, firsts, group = np.unique(self.item, return_index=True, return_inverse=True)
        return firsts[group]


def merged(column: pa.Array, item: np.ndarray, size: int) -> pa.Array:
    """Return one cell for each item, with every value of its rows. It is true if any row is."""
    rows, values = flattened(column)
    if not pa.types.is_boolean(values.type):
        return gathered(item[rows], values, size)
    trues = np.bincount(item[rows], values.to_numpy(zero_copy_only=False), size)
    return pa.array(trues > 0, mask=np.bincount(item[rows], minlength=size) == 0)
