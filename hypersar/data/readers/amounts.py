"""Split amounts such as `9.50 USD`, `R$ 9,50` and `9.5 kg` into a number and a unit."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from babel.numbers import get_currency_precision

from hypersar.data.readers.numbers import are_numbers, decimal_mark, parse_number
from hypersar.data.readers.units import is_currency, unit_of

# Both Python's engine and Arrow's read this. "9,-" is a whole price.
AMOUNT = re.compile(
    r"^(?P<sign>[-+]?)(?P<before>[^\d+-]{0,6}?)"
    "(?P<digits>[-+]?[.]?\\d(?:[\\d.,'’ \u00a0\u202f]*\\d)?)"
    r"(?:[.,][-–])?(?P<after>\D{0,24})$",
    re.ASCII,
)
MINUS = "\N{MINUS SIGN}"


@dataclass(frozen=True)
class Amounts:
    """Some texts, each split into its numeral and its unit as `spelt`. A unit may be blank."""

    numerals: pd.Series
    spelt: pd.Series

    @classmethod
    def of(cls, texts: pd.Series, any_word: bool = False) -> "Amounts":
        """Split off the known units. With `any_word`, any word beside a number is a unit."""
        texts = texts.str.replace(MINUS, "-")
        found = pc.extract_regex(pa.array(texts.to_numpy(object), pa.string()), AMOUNT.pattern)
        sign, before, digits, after = (
            part.fill_null("").to_pandas().astype(str).set_axis(texts.index)
            for part in found.flatten()
        )
        affixes = before + "\0" + after
        pairs = (one.partition("\0") for one in affixes.unique())
        known = {"".join(one): _spelt_unit(one[0], one[2], any_word) for one in pairs}
        spelt = affixes.map(known).fillna("").astype(str)
        # PEN101 is a code, though PEN is a currency.
        spelt = spelt.mask(before.str.isalpha() & ~digits.str.contains(r"[.,]\d\d$"), "")
        return cls(texts.mask(spelt != "", sign + digits), spelt)

    @cached_property
    def are_numbers(self) -> pd.Series:
        return are_numbers(self.numerals)

    @cached_property
    def units(self) -> dict[str, str]:
        """Each unit that the numbers have, with its first spelling."""
        spellings = self.spelt[self.are_numbers & (self.spelt != "")].unique()
        found: dict[str, str] = {}
        for spelt in spellings:
            found.setdefault(unit_of(spelt) or spelt.casefold(), spelt)
        return found

    def mark(self) -> str | None:
        """Return the decimal mark that the numbers show. In `$1,299`, the comma is not one."""
        shown = decimal_mark([self.numerals])
        if shown or not any(map(_has_cents, self.units)):
            return shown
        points, commas = (self.numerals.str.contains(rf"[{one}]\d{{3}}$").any() for one in ".,")
        return None if points == commas else "comma" if points else "point"


def parse_amount(text: str) -> tuple[float, str] | None:
    """Return one amount's number and its unit as spelt, or None if it is none or is ambiguous.

    >>> parse_amount("R$ 9,50"), parse_amount("$1,299"), parse_amount("1,200 g")
    ((9.5, 'R$'), (1299.0, '$'), None)
    """
    with suppress(ValueError):
        return float(text), ""
    if not (found := AMOUNT.fullmatch(text.strip().replace(MINUS, "-"))):
        return None
    sign, before, digits, after = found.groups()
    if (spelt := _spelt_unit(before, after, any_word=True)) is None:
        return None
    if _has_cents(unit_of(spelt)) and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        digits = digits[:-4] + digits[-3:]
    number = parse_number(sign + digits)
    return None if number is None else (number, spelt)


def _spelt_unit(before: str, after: str, any_word: bool) -> str | None:
    """Return the unit that the text around a number names. Only a currency may come first."""
    before, after = before.strip(), after.strip()
    if any_word and not (before and after) and (before + after).rstrip(".").isalpha():
        return before + after
    if not before:
        return after if not after or unit_of(after) else None
    # In "$5.00 CAD", the code says which dollar it is.
    is_money = all(is_currency(unit_of(one)) for one in (before, after) if one)
    return (after or before) if is_money else None


def _has_cents(unit: str | None) -> bool:
    return is_currency(unit) and get_currency_precision(str(unit)) < 3
