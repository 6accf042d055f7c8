"""Times and ratings, as people spell them."""

import warnings

import numpy as np
import pandas as pd

from hypersar.errors import HypersarError

NUMERIC_DATE = r"^(\d{1,2})[./-] ?(\d{1,2})[./-] ?\d{2,4}"
MONTHS = 12
# Three digits after a comma could be thousands.
DECIMAL_COMMA = r"^(-?\d+),(\d{1,2}|\d{4,})$"


def parse_ratings(texts: pd.Series) -> pd.Series:
    """Return numbers, with NaN for blank cells."""
    texts = texts.str.strip()
    ratings = _numbers(texts)
    if (bad := ratings.isna() & (texts != "")).any():
        raise HypersarError(f"The rating {texts[bad].iloc[0]!r} is not a number.")
    return ratings


def parse_times(texts: pd.Series, time_format: str | None) -> np.ndarray:
    """Return numbers that sort as the times do. A time without a zone is taken as UTC."""
    codes, distinct = pd.factorize(texts.str.strip())
    values = pd.Series(distinct, dtype=str)
    if time_format is not None:
        times = _dates(values, time_format)
    elif (numbers := _numbers(values)).notna().all():
        return numbers.to_numpy()[codes]
    elif numbers.notna().any():
        # Some numbers read as dates (2024), so the cell to name is one that is no number.
        times = numbers
    else:
        times = _dates(values, "ISO8601")
        if (other := times.isna() & (values != "")).any():
            times[other] = _spelt_dates(values[other])
    if times.isna().any():
        raise HypersarError(
            f"Could not read the time {values[times.isna()].iloc[0]!r} as the rest of its column. "
            "Correct it, give data.time_format (such as '%d/%m/%Y'), or set "
            "data.columns.time=null to split without times."
        )
    return times.astype("int64").to_numpy()[codes]


def _numbers(texts: pd.Series) -> pd.Series:
    return pd.to_numeric(texts.str.replace(DECIMAL_COMMA, r"\1.\2", regex=True), errors="coerce")


def _dates(values: pd.Series, time_format: str, dayfirst: bool = False) -> pd.Series:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        times = pd.to_datetime(
            values, format=time_format, dayfirst=dayfirst, utc=True, errors="coerce"
        )
    return times.dt.as_unit("us")


def _spelt_dates(values: pd.Series) -> pd.Series:
    numeric = values.str.extract(NUMERIC_DATE).astype(float)
    first, second = numeric[0], numeric[1]
    day_first, month_first = (first > MONTHS).any(), (second > MONTHS).any()
    unequal = first.notna() & (first != second)
    if day_first == month_first and unequal.any():
        raise HypersarError(
            f"The dates are ambiguous: in {values[unequal].iloc[0]!r} either the day or the month "
            "could come first. Give data.time_format, such as '%d/%m/%Y' or '%m/%d/%Y'."
        )
    # The parser would swap month and day in 2024/03/04 if told that days come first.
    times = _dates(values[first.isna()], "mixed")
    return pd.concat([times, _dates(values[first.notna()], "mixed", bool(day_first))])
