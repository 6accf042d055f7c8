"""Numbers, ratings and weights, as people spell them.

A number is read with a decimal point and with a decimal comma. Most have one reading, and so show
their file's mark. `1.200` and `1,200` have two, and take the mark that the other cells show.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.ids import spell
from hypersar.data.readers.cells import refuse_cells

# Each decimal mark, and what parts thousands beside it.
MARKS = {"point": (".", ", '’\u00a0\u202f"), "comma": (",", ". '’\u00a0\u202f")}
# In place of a mark, this says that a file shows both, so that `1.200` stays ambiguous.
BOTH_MARKS = "both"
# Thousands in groups, or in India lakhs and crores.
GROUPED = {
    name: rf"[-+]?[1-9](?:\d{{0,2}}(?:[{between}]\d{{3}})+|\d?(?:,\d\d)+,\d{{3}})(?:[{mark}]\d+)?"
    for name, (mark, between) in MARKS.items()
}
# This ends a fraction that a file held as a number, which no decimal mark can change.
EXACT = "e0"
FRACTION = r"^([^/]*)/([^/]*)$"
STARS = 5
AMBIGUOUS = (
    "is ambiguous: its mark could be a decimal one, or part thousands. Spell the column's numbers "
    "one way, and set {}.decimal=point or =comma."
)


class JsonNumber(str):
    """A number of a JSON file, as it was spelt."""


def spell_number(cell: Any) -> str:
    """As `spell`, for a cell that is to be parsed as a number."""
    text = spell(cell)
    is_typed = isinstance(cell, JsonNumber) or not isinstance(cell, str | bytes)
    return text + EXACT if is_typed and "." in text and "e" not in text.lower() else text


def parse_numbers(texts: pd.Series, mark: str | None = None) -> pd.Series:
    """Return floats, with NaN for each text that is no finite number, or could be two.

    >>> parse_numbers(pd.Series(["1.200", "37,99"])).tolist()
    [1200.0, 37.99]
    """
    codes, distinct = pd.factorize(texts)
    readings = _readings(pd.Series(distinct, dtype=str))
    marks = _shown(readings) | ({mark} if mark else set())
    point, comma = readings["point"], readings["comma"]
    if marks == {"comma"}:
        chosen = comma
    else:
        # With nothing to go by, a point is a decimal point, and a comma stays open.
        chosen = point.where((marks == {"point"}) | ((not marks) & (point.abs() < comma.abs())))
    numbers = point.fillna(comma).mask((point - comma).abs() > 0, chosen)
    return pd.Series(numbers.to_numpy(float)[codes], texts.index)


def parse_number(text: str) -> float | None:
    """Parse one text as `parse_numbers` would if it stood alone, without the cost of pandas."""
    readings = {}
    for name, (mark, thousands) in MARKS.items():
        plain = re.sub(f"[{thousands}]", "", text) if re.fullmatch(GROUPED[name], text) else text
        if re.fullmatch(rf"[-+]?(?:\d*[{mark}])?\d+", plain):
            readings[name] = float(plain.replace(mark, "."))
    if len(readings) == 2 and abs(readings["point"]) > abs(readings["comma"]):
        return None
    return next(iter(readings.values()), None)


def are_numbers(texts: pd.Series) -> pd.Series:
    """Whether each text is a number by either mark."""
    codes, distinct = pd.factorize(texts)
    readings = _readings(pd.Series(distinct, dtype=str))[list(MARKS)]
    return pd.Series(readings.notna().any(axis=1).to_numpy()[codes], texts.index)


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """Return the mark that the numbers of some columns show, if they agree."""
    marks = shown_marks(columns)
    return marks.pop() if len(marks) == 1 else None


def shown_marks(columns: Iterable[pd.Series]) -> set[str]:
    """Return every decimal mark that the numbers of some columns show."""
    readings = (_readings(pd.Series(texts.unique(), dtype=str)) for texts in columns)
    return set().union(*map(_shown, readings))


def _readings(texts: pd.Series) -> pd.DataFrame:
    found = {"is_exact": texts.str.endswith(EXACT)}
    for name, (mark, thousands) in MARKS.items():
        grouped = texts.str.fullmatch(GROUPED[name])
        plain = texts.mask(grouped, texts[grouped].str.replace(f"[{thousands}]", "", regex=True))
        plain = plain.mask(plain.str.contains(thousands[0], regex=False)).str.replace(mark, ".")
        numbers = pd.to_numeric(plain, errors="coerce").astype(float)
        found[name] = numbers.where(np.isfinite(numbers))
    return pd.DataFrame(found)


def _shown(readings: pd.DataFrame) -> set[str]:
    fits = readings.loc[~readings["is_exact"], list(MARKS)].notna()
    return set(fits.columns[fits[fits.sum(axis=1) == 1].any()])


def parse_ratings(texts: pd.Series, mark: str | None) -> pd.Series:
    """Return numbers, with NaN for blank cells. A fraction, such as 13/20, is put out of 5."""
    ratings = parse_numbers(texts, mark)
    parts = texts[ratings.isna()].str.extract(FRACTION).fillna("")
    out_of = parse_numbers(parts[1])
    ratings = ratings.fillna(STARS * parse_numbers(parts[0]) / out_of.where(out_of > 0))
    refuse_cells(texts, ratings.isna() & (texts != ""), "rating", "is not a number.")
    return ratings


def parse_weights(texts: pd.Series, mark: str | None) -> pd.Series:
    """Return numbers, with 1 for blank cells."""
    weights = parse_numbers(texts, mark).mask(texts == "", 1)
    refuse_cells(
        texts, are_numbers(texts[weights.isna()]), "weight", AMBIGUOUS.format("data.format")
    )
    usable = weights.between(0, np.finfo(np.float32).max)
    fault = "is not a number of 0 or more, such as 1200.5. data.columns.weight=null omits it."
    refuse_cells(texts.str.removesuffix(EXACT), ~usable, "weight", fault)
    return weights
