"""The catalogue's attributes, indexed for filtering, counting, grouping and sorting."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from hypersar.data.arrays import flattened
from hypersar.data.catalogue import TEXT_COLUMNS, Catalogue
from hypersar.data.ids import spell
from hypersar.data.readers.amounts import Amounts
from hypersar.data.readers.attributes import LONG_CODE
from hypersar.data.readers.flags import TRUTHS
from hypersar.data.readers.numbers import parse_numbers
from hypersar.data.readers.times import AmbiguousDateError
from hypersar.data.readers.units import is_currency, unit_of
from hypersar.rules.dates import date_cells, in_seconds
from hypersar.text.markup import plain
from hypersar.text.terms import fold
from hypersar.text.tokenise import normalise
from hypersar.util.compiled import compiled
from hypersar.util.errors import HypersarError

# A text attribute has dates, or numbers, if this share of its distinct values are. The
# others, such as TBA, have none.
MAJORITY = 0.5
EXAMPLES, LONGEST_EXAMPLE = 4, 40


@dataclass(frozen=True)
class Column:
    """An attribute of the `kind` text, number, boolean or date, over a catalogue of some `size`.

    values: The distinct ones. Texts are case-folded, and the others sorted. A date is in seconds.
    labels: Each value as it is first spelt.
    item, value: Pair by pair and in the catalogue's order, an item and the number of its value.
    unit: The currency or unit of its numbers, if any.
    """

    kind: str
    values: pd.Index
    labels: np.ndarray
    item: np.ndarray
    value: np.ndarray
    size: int
    unit: str = ""

    @classmethod
    def of(
        cls,
        kind: str,
        spellings: list[Any],
        item: np.ndarray,
        spelling: np.ndarray,
        size: int,
        unit: str = "",
    ) -> "Column":
        keys = pd.Index(map(normalise, spellings), object) if kind == "text" else spellings
        numbers, values = pd.factorize(pd.Index(keys), sort=kind != "text")
        # pandas builds its table at the first look-up, which two threads must not share.
        values.get_indexer(values[:1])
        labels = np.array(spellings, object)[np.unique(numbers, return_index=True)[1]]
        value = numbers.astype(np.int32)[spelling]
        return cls(kind, values, labels, item.astype(np.int32), value, size, unit)

    @cached_property
    def by_value(self) -> sp.csr_array:
        pairs = np.ones(len(self.item), bool), (self.value, self.item)
        return sp.csr_array(pairs, shape=(len(self.values), self.size))

    @cached_property
    def by_item(self) -> sp.csr_array:
        return sp.csr_array(self.by_value.T)

    def having(self, first: int, end: int) -> np.ndarray:
        """Return the items that have the values from one number up to another."""
        return self.by_value.indices[self.by_value.indptr[first] : self.by_value.indptr[end]]

    def counts(self, marked: np.ndarray) -> np.ndarray:
        """Return how many of the `marked` items have each value, by counting the smaller side."""
        is_most = np.count_nonzero(marked) > self.size / 2
        counts = np.diff(self.by_value.indptr) if is_most else np.zeros(len(self.values), np.int32)
        items = np.flatnonzero(~marked if is_most else marked)
        _count(self.by_item.indptr, self.by_item.indices, items, -1 if is_most else 1, counts)
        return counts

    @cached_property
    def groups(self) -> "Column":
        """A column in which each item has one value: its first, or else one of its own."""
        group = np.full(self.size, -1, np.int32)
        items, firsts = np.unique(self.item, return_index=True)
        group[items] = self.value[firsts]
        alone = np.flatnonzero(group < 0)
        group[alone] = len(self.values) + np.arange(len(alone))
        values, items = pd.RangeIndex(len(self.values) + len(alone)), np.arange(self.size)
        return Column(self.kind, values, self.labels, items.astype(np.int32), group, self.size)

    @cached_property
    def ranks(self) -> np.ndarray:
        """[2, items]: by an item's least value upwards, and by its greatest downwards.

        Items with no value come last in both.
        """
        order = np.arange(len(self.values), dtype=np.int32)
        if self.kind == "text":
            order = pd.factorize(self.values.map(fold), sort=True)[0].astype(np.int32)
        ranks = np.full((2, self.size), len(order), np.int32)
        np.minimum.at(ranks[0], self.item, order[self.value])
        np.minimum.at(ranks[1], self.item, len(order) - 1 - order[self.value])
        return ranks

    def described(self) -> str:
        """Return some of the values, for a message."""
        some = [spell(label)[:LONGEST_EXAMPLE] for label in self.labels[:EXAMPLES]]
        if self.kind == "text":
            some = list(map(repr, some))
        return f"Its values include {', '.join(f'{one} {self.unit}'.strip() for one in some)}."

    def dates(self, or_refuse: bool = True) -> "Column | None":
        """Return the column as dates, if it has them. Ambiguous ones are refused, or are none."""
        return self._checked(self._dates) if or_refuse or not isinstance(self._dates, str) else None

    def numbers(self) -> "Column | None":
        """Return the column as numbers, if it has them. Mixed units are refused."""
        return self if self.kind == "number" else self._checked(self._numbers)

    @cached_property
    def flags(self) -> "Column | None":
        """The column as booleans, if all its values are words for true and false, or 1 and 0."""
        truths = [TRUTHS.get(spell(label).lower()) for label in self.labels[: len(TRUTHS) + 1]]
        if None in truths:
            return None
        return Column.of("boolean", truths, self.item, self.value, self.size)

    @cached_property
    def texts(self) -> pd.Series:
        return pd.Series(self.labels if self.kind == "text" else map(spell, self.labels), dtype=str)

    @cached_property
    def has_a_number(self) -> bool:
        return bool(Amounts.of(self.texts).are_numbers.any())

    @cached_property
    def has_a_date(self) -> bool:
        return not date_cells(self.texts).empty

    @cached_property
    def _dates(self) -> "Column | str | None":
        """The column as dates, or the reason why its dates cannot be read."""
        cells = date_cells(self.texts) if self.kind == "text" else self.texts
        if len(cells) <= MAJORITY * len(self.labels):
            return None
        try:
            seconds = in_seconds(cells, len(self.labels))
        except AmbiguousDateError as error:
            return (
                f"The date {error.spelt!r} could have its day and month in either order. Write "
                "the catalogue's dates as 2024-01-31."
            )
        return self._converted("date", seconds) if np.isfinite(seconds).mean() > MAJORITY else None

    @cached_property
    def _numbers(self) -> "Column | str | None":
        """The column as numbers, or the reason why its numbers cannot be compared."""
        if self.kind != "text" or self.texts.str.fullmatch(LONG_CODE).any():
            return None
        amounts = Amounts.of(self.texts, any_word=True)
        units = list(amounts.units.values())
        # Words that differ and are not units, as in 34A and 36B, belong to codes.
        is_codes = len(units) > 1 and not any(map(unit_of, units))
        # Among prices, words such as "sold out" do not count against the column.
        is_money = any(map(is_currency, amounts.units))
        judged = amounts.are_numbers[self.texts.str.contains(r"\d") | (not is_money)]
        if is_codes or not judged.mean() >= MAJORITY:
            return None
        if len(units) > 1:
            return (
                f"Amounts in different units ({', '.join(units[:EXAMPLES])}) cannot be compared. "
                "Write them in one unit."
            )
        numbers = parse_numbers(amounts.numerals, amounts.mark())
        if len(unread := self.texts[numbers.isna() & amounts.are_numbers]):
            return f"The mark in {unread.iloc[0]!r} could be a decimal one, or part thousands."
        return self._converted("number", numbers.to_numpy(), "".join(units))

    def _converted(self, kind: str, numbers: np.ndarray, unit: str = "") -> "Column":
        """Return a column with a number in place of each value. NaN is no value."""
        is_read = ~np.isnan(numbers)
        kept = is_read[self.value]
        item, spelling = self.item[kept], (is_read.cumsum() - 1)[self.value[kept]]
        return Column.of(kind, numbers[is_read].tolist(), item, spelling, self.size, unit)

    def _checked(self, found: "Column | str | None") -> "Column | None":
        if isinstance(found, str):
            raise HypersarError(f"{found} {self.described()}")
        return found


class Columns:
    """A catalogue's columns, each built when it is first asked for.

    With `html`, values are compared without their entities and markup. An attribute that has
    never had a value is an empty text column.
    """

    def __init__(self, catalogue: Catalogue, html: bool = True) -> None:
        self.catalogue, self.html = catalogue, html
        self._built: dict[tuple[str, bool], Column] = {}

    def __getitem__(self, typed: object) -> Column:
        """Return an attribute by item. An item has the values of all its variants."""
        return self._column(typed, by_row=False)

    def by_row(self, typed: object) -> Column:
        """Return an attribute by row if it `varies`, and otherwise by item.

        The rows are the items and then the variants. An item that has variants has no values in
        its own row.
        """
        return self._column(typed, self.varies(typed))

    def varies(self, typed: object) -> bool:
        """Whether the variants of some item differ in an attribute."""
        return _name(typed) in self.catalogue.variants.columns

    @cached_property
    def is_single(self) -> np.ndarray:
        """Mask of the items that have no variants."""
        return np.bincount(self.catalogue.variants.item, minlength=len(self.catalogue)) == 0

    def _column(self, typed: object, by_row: bool) -> Column:
        catalogue, name = self.catalogue, _name(typed)
        if (name, by_row) in self._built:
            return self._built[name, by_row]
        if name not in catalogue.columns.keys() - set(TEXT_COLUMNS[1:]):
            known = ", ".join(catalogue.attributes) or "none: the catalogue has no further columns"
            raise HypersarError(f"There is no attribute {typed!r}. The known ones are: {known}.")
        (rows, values), size = catalogue.values(name), len(catalogue)
        if by_row:
            variants, own = flattened(catalogue.variants.columns[name])
            values = pa.concat_arrays([values.filter(kept := self.is_single[rows]), own])
            rows, size = np.append(rows[kept], size + variants), size + len(catalogue.variants)
        self._built[name, by_row] = self._build(name, rows, values, size)
        return self._built[name, by_row]

    def _build(self, name: str, rows: np.ndarray, values: pa.Array, size: int) -> Column:
        if not len(rows):
            return Column.of("text", [], rows, rows, size)
        coded, kind = values.dictionary_encode(), self.catalogue.attributes.get(name, "text")
        spellings, unit = coded.dictionary.to_pylist(), self.catalogue.units.get(name, "")
        if kind == "text" and self.html:
            spellings = list(map(plain, spellings))
        return Column.of(kind, spellings, rows, coded.indices.to_numpy(), size, unit)


def _name(typed: object) -> str:
    return str(typed).strip().casefold()


@compiled()
def _count(
    starts: np.ndarray, values: np.ndarray, items: np.ndarray, step: int, counts: np.ndarray
) -> None:
    for item in items:
        for entry in range(starts[item], starts[item + 1]):
            counts[values[entry]] += step
