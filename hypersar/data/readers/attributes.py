"""Type a catalogue's column by what its cells say, so that every file format gives the same."""

import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hypersar.data.catalogue import TRUTHS
from hypersar.data.ids import as_texts, spell
from hypersar.data.readers.cells import refuse_cells
from hypersar.data.readers.lists import unpacked
from hypersar.data.readers.numbers import (
    AMBIGUOUS,
    JsonNumber,
    are_numbers,
    parse_numbers,
    spell_number,
)

logger = logging.getLogger(__name__)
BOOLEANS = ("true", "false")
# These are gaps among numbers or booleans, and values among texts: NA is also Namibia.
GAPS = ("", "-", "#n/a", "n/a", "na", "nan", "none", "null")
# A number would lose the first zeros, the sign or the last digits of these.
LONG_CODE = r"\d{16,}"
CODE = rf"0\d+|\+\d+|{LONG_CODE}"
DIGITS = r"\W?[\d\s.,]*\d\s?\W?"
TYPED = (float, np.floating, Decimal, JsonNumber)
LIST_MARK = re.compile("[,;]")
# Phrases of up to three words, with commas between them.
TAGS, TAGGED_SHARE = r"{0}(?:[,;]\s*{0})+".format(r"[^\s,;]+(?: [^\s,;]+){0,2}"), 0.1


def as_prose(column: pd.Series, nulls: Collection[str]) -> pa.Array:
    """Return titles or descriptions. A list of paragraphs is joined."""
    texts = (" ".join(_texts(cell, nulls)) for cell in column.array)
    return pa.array([text or None for text in texts], pa.string())


def is_nested(column: pd.Series) -> bool:
    """Whether any cell holds a record, or a list of lists."""
    cells = (cell for cell in column.array if pd.api.types.is_list_like(cell))
    return not pd.api.types.is_string_dtype(column) and any(
        isinstance(cell, Mapping) or any(map(pd.api.types.is_list_like, cell)) for cell in cells
    )


@dataclass
class Attribute:
    """A column of a catalogue, indexed by row.

    `held` is the kind that a model has for it, if any. `is_list` parts its cells at commas too.
    """

    name: str
    column: pd.Series
    nulls: Collection[str]
    held: str | None = None
    is_list: bool = False

    @cached_property
    def values(self) -> list[list[str]]:
        """Each cell's texts."""
        column = self.column
        # A float32 is spelt as its own type prints it, so that 9.99 stays 9.99.
        column = as_texts(column, spell) if column.dtype.kind == "f" else column
        if not isinstance(column.dtype, pd.StringDtype):
            return list(map(self._of_cell, column.array))
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        lists = list(map(self._of_cell, distinct))
        return [lists[code] for code in codes.tolist()]

    def _of_cell(self, cell: Any) -> list[str]:
        texts = _texts(unpacked(cell), self.nulls)
        return _texts(LIST_MARK.split(",".join(texts)), self.nulls) if self.is_list else texts

    @cached_property
    def filled(self) -> pd.Series:
        """The cells that are no gaps, as text."""
        texts = pd.Series(map("|".join, self.values), self.column.index, dtype=str)
        return texts[~texts.str.lower().isin(GAPS)]

    @cached_property
    def numerals(self) -> pd.Series:
        """As `filled`, for parsing as numbers."""
        cells = self.column[self.filled.index]
        if cells.dtype.kind == "f":
            return as_texts(cells, spell_number)
        if isinstance(cells.dtype, pd.StringDtype):
            return self.filled
        is_typed = np.array([isinstance(cell, TYPED) for cell in cells.array], bool)
        return self.filled.mask(is_typed, as_texts(cells[is_typed].astype(object), spell_number))

    @cached_property
    def kind(self) -> str:
        """The kind that is held, or else the one that every cell fits."""
        filled = self.filled
        if self.held or self.is_list or filled.empty or filled.str.fullmatch(CODE).any():
            return self.held or "text"
        if filled.str.lower().isin(BOOLEANS).all():
            return "boolean"
        odd = filled[~are_numbers(self.numerals)]
        if len(odd) and filled.str.fullmatch(DIGITS).mean() >= 0.5:
            logger.warning(
                "The attribute %r is text, as %r is not a plain number.", self.name, odd.iloc[0]
            )
        return "text" if len(odd) else "number"

    @property
    def looks_like_tags(self) -> bool:
        is_open = self.kind == "text" and not (self.held or self.is_list)
        return is_open and self.filled.str.fullmatch(TAGS).mean() >= TAGGED_SHARE

    def typed(self, mark: str | None) -> pa.Array:
        """Return numbers, booleans, texts or lists of text. A cell of another kind is refused."""
        filled, rows = self.filled, self.column.index
        if self.kind == "boolean":
            truths = filled.str.lower().map(TRUTHS)
            refuse_cells(filled, truths.isna(), self.name, self._misfit("true or false"))
            return pa.array(truths.astype(object).reindex(rows), pa.bool_(), from_pandas=True)
        if self.kind == "number":
            numbers = parse_numbers(self.numerals, mark).mask(filled.str.fullmatch(LONG_CODE))
            unread = self.numerals[numbers.isna()]
            is_open = are_numbers(unread) & ~unread.str.fullmatch(LONG_CODE)
            refuse_cells(filled, is_open, self.name, AMBIGUOUS.format("data.item_format"))
            refuse_cells(filled, numbers.isna(), self.name, self._misfit("a number"))
            return pa.array(numbers.reindex(rows), pa.float64(), from_pandas=True)
        if any(len(own) > 1 for own in self.values):
            return pa.array([own or None for own in self.values], pa.list_(pa.string()))
        return pa.array([own[0] if own else None for own in self.values], pa.string())

    def _misfit(self, kind: str) -> str:
        return (
            f"does not fit: in this model, {self.name!r} is {kind}. Correct the cell, or fit anew."
        )


def _texts(cell: Any, nulls: Collection[str]) -> list[str]:
    cell = cell.values() if isinstance(cell, Mapping) else cell
    values = cell if pd.api.types.is_list_like(cell) else [cell]
    return [text for text in map(spell, values) if text and text not in nulls]
