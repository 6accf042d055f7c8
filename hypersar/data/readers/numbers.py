"""Numbers, ratings and weights, as people spell them."""

import numpy as np
import pandas as pd

from hypersar.util.errors import HypersarError

# Three digits after a comma could be thousands.
DECIMAL_COMMA = r"^(-?\d+),(\d{1,2}|\d{4,})$"
FRACTION = r"^([^/]*)/([^/]*)$"
STARS = 5


def parse_numbers(texts: pd.Series) -> pd.Series:
    """Return floats, with NaN for each text that is no finite number."""
    codes, distinct = pd.factorize(texts)
    spelt = pd.Series(distinct, dtype=str).str.replace(DECIMAL_COMMA, r"\1.\2", regex=True)
    numbers = pd.to_numeric(spelt, errors="coerce").to_numpy(float)
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan)[codes], texts.index)


def parse_ratings(texts: pd.Series) -> pd.Series:
    """Return numbers, with NaN for blank cells. A fraction, such as 13/20, is put out of 5."""
    ratings = parse_numbers(texts)
    parts = texts[ratings.isna()].str.extract(FRACTION).fillna("")
    out_of = parse_numbers(parts[1])
    ratings = ratings.fillna(STARS * parse_numbers(parts[0]) / out_of.where(out_of > 0))
    refuse_cells(texts, ratings.isna() & (texts != ""), "rating", "is not a number.")
    return ratings


def parse_weights(texts: pd.Series) -> pd.Series:
    """Return numbers, with 1 for blank cells."""
    weights = parse_numbers(texts).mask(texts == "", 1)
    usable = weights.between(0, np.finfo(np.float32).max)
    fault = "is not a plain number of 0 or more, such as 1200.5. data.columns.weight=null omits it."
    refuse_cells(texts, ~usable, "weight", fault)
    return weights


def refuse_cells(texts: pd.Series, bad: pd.Series, role: str, fault: str) -> None:
    if bad.any():
        row = bad.idxmax()
        raise HypersarError(f"The {role} {texts[row]!r} in data row {row + 1} {fault}")
