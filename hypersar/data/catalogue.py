"""The items: their ids, their text and their attributes."""

import operator
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hypersar.data.ids import Ids
from hypersar.data.variants import Variants

TEXT_COLUMNS = ("title", "description")
KINDS = {
    pa.string(): "text",
    pa.list_(pa.string()): "text",
    pa.float64(): "number",
    pa.list_(pa.float64()): "number",
    pa.bool_(): "boolean",
}
COMPARED_AT_ONCE = 1024
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Catalogue:
    """Each column has a line for each id, and one of the types in KINDS. Null is no value.

    An attribute that has never had a value has the type null, and no kind yet. An item that was
    removed keeps its number, and is no longer `listed`.
    """

    ids: Ids = field(default_factory=Ids)
    columns: dict[str, pa.Array] = field(default_factory=dict)
    listed: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    units: dict[str, str] = field(default_factory=dict)
    variants: Variants = field(default_factory=Variants)

    def __len__(self) -> int:
        return len(self.ids)

    def with_items(self, table: pa.Table | None, chosen: pd.Series) -> "Catalogue":
        """Take in a table of `item` and other columns, and the `chosen` items that are new.

        The table's values replace those held. A null leaves what is held as it is.
        """
        given = {} if table is None else dict(zip(table.column_names, table.columns, strict=True))
        names = given.pop("item").to_pandas() if given else chosen[:0]
        ids = self.ids.extended(chosen, names)
        if ids is self.ids and not len(names):
            return self
        added, numbers = len(ids) - len(self), ids.numbers(names)
        columns = {
            name: pa.concat_arrays([column, pa.nulls(added, column.type)]) if added else column
            for name, column in self.columns.items()
        }
        for name, column in given.items():
            if column.null_count < len(column):
                held = columns.get(name, pa.nulls(len(ids)))
                columns[name] = overwritten(held, numbers, column.combine_chunks())
            elif name not in TEXT_COLUMNS:
                columns.setdefault(name, pa.nulls(len(ids)))
        listed = np.append(self.listed, np.ones(added, bool))
        listed[numbers] = True
        return Catalogue(ids, columns, listed)

    def replaced_by(self, table: pa.Table, kept: Collection[str] = ()) -> "Catalogue":
        """List just the table's items, with just its values. Other columns go, but those `kept`."""
        every = np.arange(len(self))
        others = pa.array(every, mask=np.isin(every, self.ids.known(table["item"].to_pylist())))
        columns = {
            name: column.take(others) if name in table.column_names else column
            for name, column in self.columns.items()
            if name in (*table.column_names, *kept)
        }
        cleared = Catalogue(self.ids, columns, np.zeros(len(self), bool))
        return cleared.with_items(table, pd.Series(dtype=str))

    def without(self, items: np.ndarray) -> "Catalogue":
        listed = self.listed.copy()
        listed[items] = False
        return replace(self, listed=listed)

    def changed_since(self, old: "Catalogue") -> np.ndarray:
        """Return the items that are new, newly listed or withdrawn, or have other cells."""
        differs = self.listed[: len(old)] != old.listed
        for name in self.columns.keys() | old.columns.keys():
            before, after = (
                one.columns.get(name, pa.nulls(len(old)))[: len(old)] for one in (old, self)
            )
            for first in range(0, len(old), COMPARED_AT_ONCE):
                some = slice(first, first + COMPARED_AT_ONCE)
                if not before[some].equals(after[some]):
                    pairs = before[some].to_pylist(), after[some].to_pylist()
                    differs[some] |= np.fromiter(map(operator.ne, *pairs), bool)
        return np.append(np.flatnonzero(differs), np.arange(len(old), len(self)))

    def ids_alone(self) -> "Catalogue":
        return replace(self, columns={})

    def take(self, items: np.ndarray) -> "Catalogue":
        """Return a catalogue of some items, numbered from 0."""
        columns = {name: column.take(items) for name, column in self.columns.items()}
        return Catalogue(Ids(self.ids.names[items]), columns, self.listed[items])

    def text_of(self, item: int) -> str:
        present = [self.columns[name] for name in TEXT_COLUMNS if name in self.columns]
        return " ".join(column[item].as_py() or "" for column in present)

    def texts(self, column: str) -> np.ndarray:
        if column not in self.columns:
            return np.full(len(self), "", dtype=object)
        return self.columns[column].fill_null("").to_numpy(zero_copy_only=False)

    @cached_property
    def titles(self) -> np.ndarray:
        return self.texts("title")

    def titles_of(self, items: np.ndarray) -> np.ndarray:
        """As `titles[items]`, with no Python string made for any other item."""
        if "title" not in self.columns:
            return np.full(items.shape, "", object)
        some = self.columns["title"].take(items.ravel() % len(self)).to_pylist()
        return np.array([title or "" for title in some], object).reshape(items.shape)

    @cached_property
    def attributes(self) -> dict[str, str]:
        """Each attribute's kind: text, number or boolean."""
        return {
            name: KINDS[column.type]
            for name, column in self.columns.items()
            if name not in TEXT_COLUMNS and column.type in KINDS
        }

    def values(self, attribute: str) -> tuple[np.ndarray, pa.Array]:
        """Return items and their values, pair by pair. An item may have several, or none."""
        return flattened(self.columns[attribute])


def flattened(column: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return a column's values, each with the number of its row."""
    rows = np.arange(len(column))
    if pa.types.is_list(column.type):
        rows, column = pc.list_parent_indices(column).to_numpy(), column.flatten()
    present = column.is_valid()
    return rows[present.to_numpy(zero_copy_only=False)], column.filter(present)


def overwritten(held: pa.Array, numbers: np.ndarray, new: pa.Array) -> pa.Array:
    """Return a column with some rows replaced, but for those whose `new` value is null."""
    if pa.types.is_null(held.type):
        held = held.cast(new.type)
    if held.type != new.type:
        held, new = _as_lists(held), _as_lists(new)
    present = np.flatnonzero(new.is_valid().to_numpy(zero_copy_only=False))
    sources = np.arange(len(held))
    sources[numbers[present]] = len(held) + present
    return pa.concat_arrays([held, new]).take(sources)


def _as_lists(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type):
        return column
    starts = pa.array(np.arange(len(column) + 1), pa.int32())
    return pa.ListArray.from_arrays(starts, column, mask=column.is_null())
