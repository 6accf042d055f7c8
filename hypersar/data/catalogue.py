"""The items: their ids, their text and their attributes."""

import logging
import operator
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from hypersar.data.arrays import as_lists, cleared, flattened, is_filled, overwritten, without_nan
from hypersar.data.ids import Ids
from hypersar.data.items import NO_ROWS, Items
from hypersar.data.variant_edits import edited
from hypersar.data.variants import Variants, merged

logger = logging.getLogger(__name__)
TEXT_COLUMNS = ("title", "description")
KINDS = {
    pa.string(): "text",
    pa.list_(pa.string()): "text",
    pa.float64(): "number",
    pa.list_(pa.float64()): "number",
    pa.bool_(): "boolean",
}
COMPARED_AT_ONCE = 1024


@dataclass(frozen=True)
class Catalogue:
    """Each column has a line for each id, and one of the types in KINDS. Null is no value.

    An attribute that has never had a value has the type null, and no kind yet. An item that was
    removed keeps its number, and is no longer `listed`. `units` has the currency or unit of the
    number attributes that have one, as the file spelt it. The cell of an item with `variants` has
    the values of them all.
    """

    ids: Ids = field(default_factory=Ids)
    columns: dict[str, pa.Array] = field(default_factory=dict)
    listed: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    units: dict[str, str] = field(default_factory=dict)
    variants: Variants = field(default_factory=Variants)

    def __len__(self) -> int:
        return len(self.ids)

    def with_items(self, items: Items | None, chosen: pd.Series) -> "Catalogue":
        """Take in a table of `item` and other columns, and the `chosen` items that are new.

        The table's values replace those held. A null leaves what is held, and a NaN clears it.
        """
        items = items or Items(NO_ROWS)
        table, names = items.table, items.names
        ids = self.ids.extended(chosen, names)
        if ids is self.ids and not len(names):
            return self
        added, numbers = len(ids) - len(self), ids.numbers(names)
        columns = {
            name: pa.concat_arrays([column, pa.nulls(added, column.type)]) if added else column
            for name, column in self.columns.items()
        }
        given = {}
        for name in table.drop_columns("item").column_names:
            if table[name].null_count < len(table):
                given[name] = table[name].combine_chunks()
                if pa.types.is_null(columns.get(name, pa.nulls(0)).type):
                    columns[name] = pa.nulls(len(ids), given[name].type)
            elif name not in TEXT_COLUMNS:
                columns.setdefault(name, pa.nulls(len(ids)))
        listed = np.append(self.listed, np.ones(added, bool))
        listed[numbers] = True
        if "title" in self.columns:
            had_none = ~is_filled(columns["title"].take(numbers))
            if "title" in table.column_names:
                warn_of_untitled(table.filter(had_none & ~is_filled(table["title"])))
            else:
                warn_of_untitled(table.filter(numbers >= len(self)))
        grown = Catalogue(ids, columns, listed, items.units | self.units, self.variants)
        return grown._with_cells(numbers, given, _variant_rows(items.variant_rows, ids, given))

    def _with_cells(
        self, numbers: np.ndarray, given: dict[str, pa.Array], rows: Variants
    ) -> "Catalogue":
        """Overwrite some items' cells. `rows` has the rows of those that were given several."""
        held, columns = self.variants, dict(self.columns)
        columns |= {name: overwritten(columns[name], numbers, new) for name, new in given.items()}
        attributes = [name for name in given if name not in TEXT_COLUMNS]
        is_edited = np.isin(numbers, held.item)
        if attributes and (len(rows) or is_edited.any()):
            names = list(dict.fromkeys([*held.columns, *attributes]))
            has_one_row = is_edited & ~np.isin(numbers, rows.item)
            patch = Variants(numbers, {name: as_lists(given[name]) for name in attributes})
            patch = patch.filter(has_one_row)
            patch = Variants.joined(patch, rows.filled_down(held.columns)) if len(rows) else patch
            held, new = held.completed(self.columns, names), patch.without(held.item)
            before = held.filter(np.isin(held.item, numbers))
            after = edited(before, patch.without(new.item), self.ids.names)
            items, group = np.unique(after.item, return_inverse=True)
            for name in names if len(items) else ():
                cells = merged(after.columns[name], group, len(items))
                columns[name] = overwritten(cleared(columns[name], items), items, cells)
            held = Variants.joined(held.without(numbers), after, new.completed(columns, names))
            lists = {name: as_lists(without_nan(column)) for name, column in held.columns.items()}
            held = Variants(held.item, lists).pruned()
        columns |= {name: without_nan(columns[name]) for name in attributes}
        return replace(self, columns=columns, variants=held)

    def replaced_by(self, whole: Items, kept: Collection[str] = ()) -> "Catalogue":
        """List just the table's items, with just its values. Other columns go, but those `kept`."""
        table = whole.table
        items, names = self.ids.known(whole.names), {*table.column_names, *kept}
        columns = {
            name: cleared(column, items) if name in table.column_names else column
            for name, column in self.columns.items()
            if name in names
        }
        units = {name: unit for name, unit in self.units.items() if name in names}
        # The other items are withdrawn, and keep their cells in case they are listed again.
        others = self.variants.without(items)
        others = replace(others, columns={n: c for n, c in others.columns.items() if n in names})
        emptied = Catalogue(self.ids, columns, np.zeros(len(self), bool), units, others.pruned())
        return emptied.with_items(whole, pd.Series(dtype=str))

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
        return Catalogue(self.ids, listed=self.listed)

    def take(self, items: np.ndarray) -> "Catalogue":
        """Return a catalogue of some items, numbered from 0. It does not keep variants apart."""
        columns = {name: column.take(items) for name, column in self.columns.items()}
        return Catalogue(Ids(self.ids.names[items]), columns, self.listed[items], self.units)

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


def warn_of_untitled(bare: pa.Table) -> None:
    """Warn of items with no title. A row of totals, or a note under the table, shows up here."""
    if len(bare):
        last = str(bare["item"][-1])
        logger.warning("%d items of the catalogue have no title (last: %r).", len(bare), last)


def _variant_rows(rows: pa.Table, ids: Ids, names: Collection[str]) -> Variants:
    """Return the named columns of the variants' rows, with their items as numbers."""
    columns = {n: as_lists(rows[n].combine_chunks()) for n in rows.column_names if n in names}
    return Variants(ids.numbers(rows["item"].to_pandas()), columns)
