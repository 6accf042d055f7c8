"""The catalogue's attributes, indexed for filtering, counting, grouping and sorting."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.catalogue import TEXT_COLUMNS, Catalogue
from hypersar.data.ids import spell
from hypersar.data.readers.times import AmbiguousDateError, look_like_dates, read_times
from hypersar.text.terms import fold
from hypersar.text.tokenise import normalise
from hypersar.util.compiled import compiled
from hypersar.util.errors import HypersarError

# An attribute has dates if over this share of its values are. The others, such as TBA, have none.
MAJORITY = 0.5


@dataclass(frozen=True)
class Column:
    """An attribute of the `kind` text, number, boolean or date, over a catalogue of some `size`.

    values: The distinct ones. Texts are case-folded, and the others sorted. A date is in seconds.
    labels: Each value as it is first spelt.
    item, value: Pair by pair and in the catalogue's order, an item and the number of its value.
    """

    kind: str
    values: pd.Index
    labels: np.ndarray
    item: np.ndarray
    value: np.ndarray
    size: int

    @classmethod
    def of(
        cls, kind: str, spellings: list[Any], item: np.ndarray, spelling: np.ndarray, size: int
    ) -> "Column":
        keys = pd.Index(map(normalise, spellings), object) if kind == "text" else spellings
        numbers, values = pd.factorize(pd.Index(keys), sort=kind != "text")
        # pandas builds its table at the first look-up, which two threads must not share.
        values.get_indexer(values[:1])
        labels = np.array(spellings, object)[np.unique(numbers, return_index=True)[1]]
        value = numbers.astype(np.int32)[spelling]
        return cls(kind, values, labels, item.astype(np.int32), value, size)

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

    def dates(self, or_refuse: bool = True) -> "Column | None":
        """Return the same as dates, if it has them. Those of two readings are refused, or none."""
        if not isinstance(found := self._dates, str):
            return found
        if or_refuse:
            raise HypersarError(
                f"The date {found!r} could have its day and month in either order. Write the "
                "catalogue's dates as 2024-01-31."
            )
        return None

    @cached_property
    def _dates(self) -> "Column | str | None":
        """A text is a date that has two readings."""
        texts, seconds = (
            pd.Series(map(spell, self.labels), dtype=str),
            np.full(len(self.labels), np.nan),
        )
        likely = texts[look_like_dates(texts)] if self.kind == "text" else texts
        if len(likely) <= MAJORITY * len(texts):
            return None
        try:
            seconds[likely.index], is_dated, _ = read_times(likely)
        except AmbiguousDateError as error:
            return error.spelt
        if not (is_dated and (is_read := ~np.isnan(seconds)).mean() > MAJORITY):
            return None
        kept = is_read[self.value]
        item, spelling = self.item[kept], (is_read.cumsum() - 1)[self.value[kept]]
        return Column.of("date", seconds[is_read].tolist(), item, spelling, self.size)


class Columns:
    """Each is built when it is first asked for. One that has never had a value is empty text."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._built: dict[str, Column] = {}

    def __getitem__(self, typed: object) -> Column:
        if (name := str(typed).strip().casefold()) not in self._built:
            self._built[name] = self._build(name, typed)
        return self._built[name]

    def _build(self, name: str, typed: object) -> Column:
        catalogue = self.catalogue
        if name not in catalogue.columns.keys() - set(TEXT_COLUMNS[1:]):
            known = ", ".join(catalogue.attributes) or "none: the catalogue has no further columns"
            raise HypersarError(f"There is no attribute {typed!r}. The known ones are: {known}.")
        items, values = catalogue.values(name)
        if not len(items):
            return Column.of("text", [], items, items, len(catalogue))
        coded, kind = values.dictionary_encode(), catalogue.attributes.get(name, "text")
        spellings = coded.dictionary.to_pylist()
        return Column.of(kind, spellings, items, coded.indices.to_numpy(), len(catalogue))


@compiled()
def _count(
    starts: np.ndarray, values: np.ndarray, items: np.ndarray, step: int, counts: np.ndarray
) -> None:
    for item in items:
        for entry in range(starts[item], starts[item + 1]):
            counts[values[entry]] += step
