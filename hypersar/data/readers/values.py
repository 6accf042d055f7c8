"""Times and ratings, as people spell them."""

import warnings

import numpy as np
import pandas as pd

from hypersar.util.errors import HypersarError

NUMERIC_DATE = r"^(\d{1,2})[./-] ?(\d{1,2})[./-] ?\d{2,4}"
MONTHS = 12
# From 1973 to 2286.
EPOCH_RANGE = (1e8, 1e10)
# Three digits after a comma could be thousands.
DECIMAL_COMMA = r"^(-?\d+),(\d{1,2}|\d{4,})$"


def parse_ratings(texts: pd.Series) -> pd.Series:
    """Return numbers, with NaN for blank cells."""
    texts = texts.str.strip()
    ratings = _numbers(texts)
    if (bad := ratings.isna() & (texts != "")).any():
        raise HypersarError(f"The rating {texts[bad].iloc[0]!r} is not a number.")
    return ratings


def parse_weights(texts: pd.Series) -> pd.Series:
    """Return numbers, with 1 for blank cells."""
    weights = _numbers(texts.replace("", "1"))
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise HypersarError(f"The weight {texts[bad].iloc[0]!r} is not a number of 0 or more.")
    return weights.astype(float)


def parse_times(texts: pd.Series, time_format: str | None) -> tuple[np.ndarray, bool]:
    """Return numbers that sort as the times do, and whether they are dates, as epoch seconds.

    A time without a zone is taken as UTC.
    """
    codes, distinct = pd.factorize(texts.str.strip())
    values = pd.Series(distinct, dtype=str)
    if time_format is not None:
        times = _dates(values, time_format)
    elif (numbers := _numbers(values)).notna().all():
        seconds = _epoch_seconds(numbers.to_numpy(float))
        return (numbers.to_numpy(float) if seconds is None else seconds)[codes], seconds is not None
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
    return times.astype("int64").to_numpy()[codes] / 1e6, True


def _epoch_seconds(numbers: np.ndarray) -> np.ndarray | None:
    """Read numbers as seconds, or as thousandths of them and so on, if all then are recent."""
    for seconds in (numbers / 1000**power for power in range(4)):
        if ((EPOCH_RANGE[0] <= seconds) & (seconds < EPOCH_RANGE[1])).all():
            return seconds
    return None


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
