"""Type a catalogue's column by what its cells say, so that every file format gives the same."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hypersar.data.ids import as_texts, spell
from hypersar.data.readers.amounts import Amounts
from hypersar.data.readers.cells import refuse_cells
from hypersar.data.readers.flags import TRUTHS, are_flags
from hypersar.data.readers.lists import split_at_commas, unpacked
from hypersar.data.readers.numbers import (
    AMBIGUOUS,
    BOTH_MARKS,
    JsonNumber,
    parse_numbers,
    spell_number,
)
from hypersar.data.readers.units import is_currency, unit_of

logger = logging.getLogger(__name__)
# These are gaps among numbers or booleans, and values among texts: NA is also Namibia.
GAPS: tuple[str, ...] = ("", "-", "#n/a", "n/a", "na", "nan", "none", "null")
GAPS += ("#div/0!", "#value!", "#ref!", "#num!", "#name?")
# Among numbers, these say that an item has none.
PLACEHOLDER = r"(?i)\D*(?:request|enquir|inquir|anfrage|demande|consult|call )\D*|poa|tb[acd]|[?–—]"
FREE = r"(?i)free|gratis|gratuit|kostenlos"
# A number would lose the first zeros, the plus of a phone number or the last digits of these.
LONG_CODE = r"\d{16,}"
CODE = rf"0\d+|\+\d{{7,}}|\+\d+(?:[ .]\d{{3}}){{2,}}|{LONG_CODE}"
DIGITS = r"\W?[\d\s.,]*\d\s?\W?"
TYPED = (float, np.floating, Decimal, JsonNumber)
# Phrases of up to three words, with commas between them.
TAGS, TAGGED_SHARE = r"{0}(?:[,;]\s*{0})+".format(r"[^\s,;]+(?: [^\s,;]+){0,2}"), 0.1
# Exporters write ="007", '007 and '-2 so that a spreadsheet takes the cell for text.
AS_FORMULA, AFTER_APOSTROPHE = re.compile(r'="((?:[^"]|"")*)"'), re.compile(r"'(?:[-+=@]|\d{3,}$)")


def as_prose(column: pd.Series, nulls: Collection[str]) -> pa.Array:
    """Return titles or descriptions. A list of paragraphs is joined."""
    texts = (" ".join(_texts(_unescaped(cell), nulls)) for cell in _cells(column))
    return pa.array([text or None for text in texts], pa.string())


def is_nested(column: pd.Series) -> bool:
    """Whether any cell holds a record, or a list of lists."""
    cells = (cell for cell in column.array if pd.api.types.is_list_like(cell))
    return not _is_scalar(column) and any(
        isinstance(cell, Mapping) or any(map(pd.api.types.is_list_like, cell)) for cell in cells
    )


@dataclass
class Attribute:
    """A column of a catalogue, indexed by row. Each distinct cell is read once.

    `held` and `held_unit` are the kind and the unit that a model has for it, if any.
    `is_list` parts its cells at commas too.
    """

    name: str
    column: pd.Series
    nulls: Collection[str]
    held: str | None = None
    held_unit: str = ""
    is_list: bool = False

    def __post_init__(self) -> None:
        self.codes = np.arange(len(self.column))
        if _is_scalar(self.column):
            self.codes = pd.factorize(self.column, use_na_sentinel=False)[0]
        _, firsts, counts = np.unique(self.codes, return_index=True, return_counts=True)
        # These are indexed by the first row that has the cell, which a refusal names.
        self.distinct = self.column.iloc[firsts]
        self.counts = pd.Series(counts, self.distinct.index)

    @cached_property
    def values(self) -> list[list[str]]:
        """Each distinct cell's texts."""
        cells = self.distinct
        # A float32 is spelt as its own type prints it, so that 9.99 stays 9.99.
        cells = as_texts(cells, spell) if cells.dtype.kind == "f" else cells
        return list(map(self._of_cell, _cells(cells)))

    def _of_cell(self, cell: Any) -> list[str]:
        texts = _texts(unpacked(_unescaped(cell)), self.nulls)
        if self.is_list:
            texts = _texts(split_at_commas(",".join(texts)), self.nulls)
        return [text.replace("\\,", ",").replace("\\;", ";") for text in texts]

    @cached_property
    def filled(self) -> pd.Series:
        """The distinct cells that are not gaps, as text."""
        texts = pd.Series(map("|".join, self.values), self.distinct.index, dtype=str)
        is_wide = texts.str.contains("[０-９]")
        texts = texts.mask(is_wide, texts[is_wide].str.normalize("NFKC"))
        return texts[~texts.str.lower().isin(GAPS)]

    @cached_property
    def amounts(self) -> Amounts:
        """The filled cells, split into numerals and units."""
        cells, texts = self.distinct[self.filled.index], self.filled
        if cells.dtype.kind == "f":
            texts = as_texts(cells, spell_number)
        elif not _is_scalar(cells):
            is_typed = np.array([isinstance(cell, TYPED) for cell in cells.array], bool)
            texts = texts.mask(is_typed, as_texts(cells[is_typed].astype(object), spell_number))
        return Amounts.of(texts)

    @property
    def unit(self) -> str:
        """The unit that is held, or else that of the first amount, as it is spelt."""
        return self.held_unit if self.held else next(iter(self.amounts.units.values()), "")

    @cached_property
    def is_wording(self) -> pd.Series:
        """Mask of the filled cells that have words, such as `on request`, in place of a number."""
        found = self.filled.str.fullmatch(PLACEHOLDER)
        if is_currency(unit_of(self.unit)):
            has_no_digit = ~self.filled.str.contains(r"\d")
            found |= self.filled.str.fullmatch(FREE)
            found |= has_no_digit & (self._share(has_no_digit) < 0.5)
        return found

    @cached_property
    def kind(self) -> str:
        """The kind that is held, or else the one that every cell fits."""
        filled = self.filled
        if self.held or self.is_list or filled.empty or filled.str.fullmatch(CODE).any():
            return self.held or "text"
        if filled.str.lower().isin(TRUTHS).all() and are_flags(filled.unique()):
            return "boolean"
        if not filled.str.contains(r"\d").any():
            return "text"
        amounts = self.amounts
        odd = filled[~amounts.are_numbers & ~self.is_wording]
        if odd.empty and len(amounts.units) <= 1:
            # Beside a plain 32, 32L is a long size and not litres.
            is_size = self.unit in ("L", "W") and (amounts.spelt == "").any()
            return "text" if is_size else "number"
        if odd.empty:
            units = ", ".join(amounts.units.values())
            logger.warning("The attribute %r is text, as it mixes units: %s.", self.name, units)
        elif self._share(amounts.are_numbers | filled.str.fullmatch(DIGITS)) >= 0.5:
            logger.warning(
                "The attribute %r is text, as %r is not a plain number.", self.name, odd.iloc[0]
            )
        return "text"

    @property
    def looks_like_tags(self) -> bool:
        is_open = self.kind == "text" and not (self.held or self.is_list or self.filled.empty)
        return is_open and self._share(self.filled.str.fullmatch(TAGS)) >= TAGGED_SHARE

    def typed(self, mark: str | None) -> pa.Array:
        """Return numbers, booleans, texts or lists of text. A cell of another kind is refused."""
        filled, rows = self.filled, self.distinct.index
        if self.kind == "boolean":
            truths = filled.str.lower().map(TRUTHS)
            refuse_cells(filled, truths.isna(), self.name, self._misfit("true or false"))
            cells = pa.array(truths.astype(object).reindex(rows), pa.bool_(), from_pandas=True)
        elif self.kind == "number":
            numbers = self._numbers(mark).reindex(rows).to_numpy(float)
            # In a patch a null would keep the old price, so `on request` is NaN, which clears it.
            clears = self.is_wording.reindex(rows, fill_value=False).to_numpy(bool)
            cells = pa.array(numbers, mask=np.isnan(numbers) & ~(clears & bool(self.held)))
        elif any(len(own) > 1 for own in self.values):
            cells = pa.array([own or None for own in self.values], pa.list_(pa.string()))
        else:
            cells = pa.array([own[0] if own else None for own in self.values], pa.string())
        return cells.take(self.codes)

    def _numbers(self, mark: str | None) -> pd.Series:
        filled, amounts, unit = self.filled, self.amounts, unit_of(self.unit)
        others = [one for one in amounts.spelt.unique() if one and unit_of(one) != unit]
        misfit = self._misfit(f"a number in {self.unit}" if unit else "a number with no unit")
        is_odd = amounts.spelt.isin(others) | filled.str.fullmatch(LONG_CODE)
        refuse_cells(filled, is_odd | ~(amounts.are_numbers | self.is_wording), self.name, misfit)
        mark = (amounts.mark() or mark) if mark in (None, BOTH_MARKS) else mark
        numbers = parse_numbers(amounts.numerals, mark)
        is_open = numbers.isna() & ~self.is_wording
        refuse_cells(filled, is_open, self.name, AMBIGUOUS.format("data.item_format"))
        numbers = numbers.mask(filled.str.fullmatch(FREE), 0)
        if len(unread := filled[numbers.isna()]):
            logger.warning(
                "The attribute %r has no value in %d rows that have no number (first: %r).",
                *(self.name, self.counts[unread.index].sum(), unread.iloc[0]),
            )
        return numbers

    def _share(self, mask: pd.Series) -> float:
        """Return the share of the filled rows whose cell is in a mask."""
        counts = self.counts[self.filled.index]
        return counts[mask].sum() / max(counts.sum(), 1)

    def _misfit(self, kind: str) -> str:
        return (
            f"does not fit: in this model, {self.name!r} is {kind}. Correct the cell, or fit anew."
        )


def _is_scalar(column: pd.Series) -> bool:
    """Whether the column's type alone shows that it holds only numbers, flags or texts."""
    return column.dtype.kind in "biufU" or isinstance(column.dtype, pd.StringDtype)


def _cells(column: pd.Series) -> Iterable[Any]:
    """Return a column's cells. NumPy iterates over texts several times faster than pandas."""
    return column.to_numpy(object) if isinstance(column.dtype, pd.StringDtype) else column.array


def _unescaped(cell: Any) -> Any:
    """Remove what an exporter put around a text to protect it from a spreadsheet."""
    if not (isinstance(cell, str) and cell.startswith(("=", "'"))):
        return cell
    if found := AS_FORMULA.fullmatch(cell.rstrip()):
        return found[1].replace('""', '"')
    return cell[1:] if AFTER_APOSTROPHE.match(cell) else cell


def _texts(cell: Any, nulls: Collection[str]) -> list[str]:
    if isinstance(cell, str):
        cell = [cell]
    elif not isinstance(cell, list):
        cell = cell.values() if isinstance(cell, Mapping) else cell
        cell = cell if pd.api.types.is_list_like(cell) else [cell]
    return [text for text in map(spell, cell) if text and text not in nulls]
