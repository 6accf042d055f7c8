"""Times: ISO dates, epoch numbers, a stated format, or a spelling that has only one reading."""

import re
import warnings

import numpy as np
import pandas as pd

from hypersar.data.readers.numbers import parse_numbers, refuse_cells
from hypersar.util.errors import HypersarError

# From 1980 to 2100. In seconds, and in each thousandth of them, these ranges do not meet.
EPOCH_RANGE = (3.155e8, 4.103e9)
COMPACT_FORMATS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
NUMERIC_DATE = r"^(\d{1,4})[./-] ?(\d{1,2})[./-] ?(\d{1,4}),?(.*)$"
ORDERS = ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%y/%m/%d", "%d/%m/%y", "%m/%d/%y")
# A month's name with a whole year, or 31-Jan-24. The parser would make up what others lack.
NAMED_MONTH = r"[A-Za-z]{3}.*\b\d{4}\b|\b\d{4}\b.*[A-Za-z]{3}|^\d\d?[ -][A-Za-z]{3}[ -]\d\d\b"


def parse_times(texts: pd.Series, time_format: str | None) -> tuple[np.ndarray, bool]:
    """Return numbers that sort as the times do, and whether they are dates, as epoch seconds.

    A time without a zone is taken as UTC.
    """
    codes, distinct = pd.factorize(texts)
    values, dated = pd.Series(distinct, dtype=str), True
    if time_format is not None:
        # Cells that a workbook or a frame holds as dates come here in ISO form.
        times = _seconds(values, time_format)
        times = times.fillna(_seconds(values[times.isna() & values.str.contains("-")], "ISO8601"))
    elif parse_numbers(values[:1]).notna().any():
        numbers = parse_numbers(values)
        seconds = _numeric_dates(numbers.dropna())
        times, dated = (numbers, False) if seconds is None else (seconds, True)
    else:
        times = _seconds(values, "ISO8601")
        times = times.fillna(_spelt_dates(values[times.isna()]))
    by_row = pd.Series(times.reindex(values.index).to_numpy()[codes], texts.index)
    fault = (
        "does not read as the rest of its column. Correct it, give data.time_format (such as "
        "'%d/%m/%Y'), or set data.columns.time=null to do without times."
    )
    refuse_cells(texts, by_row.isna(), "time", fault)
    return by_row.to_numpy(), dated and len(texts) > 0


def _numeric_dates(numbers: pd.Series) -> pd.Series | None:
    """Read numbers that are all like 20240131, or all epoch times in any units."""
    for digits, compact in COMPACT_FORMATS.items():
        if (numbers // 10 ** (digits - 4)).between(1900, 2100).all() and (numbers % 1 == 0).all():
            seconds = _seconds(numbers.astype("int64").astype(str), compact)
            if seconds.notna().all():
                return seconds
    # Systems write 0 for a time that they lack.
    seconds = numbers.where(numbers == 0)
    for scaled in (numbers / 1000.0**power for power in range(4)):
        seconds = seconds.mask(scaled.between(*EPOCH_RANGE), scaled)
    return seconds if seconds.notna().all() and seconds.any() else None


def _spelt_dates(values: pd.Series) -> pd.Series:
    parts = values.str.extract(NUMERIC_DATE).dropna()
    others = values.drop(parts.index)
    spelt = others[others.str.contains(NAMED_MONTH)]
    if len(parts):
        days = _iso_days(parts[0] + "/" + parts[1] + "/" + parts[2], values)
        spelt = pd.concat([spelt, (days + parts[3]).dropna()])
    return _seconds(spelt, "mixed")


def _iso_days(days: pd.Series, values: pd.Series) -> pd.Series:
    """Take the order of day, month and year that fits the most dates, if no other does."""
    readings = [_dates(days, order) for order in ORDERS]
    best = max(readings, key=lambda dates: dates.count())
    for rival in readings:
        if rival.count() == best.count() and not rival.equals(best):
            row = (rival != best).idxmax()
            raise HypersarError(
                f"The dates are ambiguous: the day, month and year of {values[row]!r} could be "
                "in more than one order. Give data.time_format, such as '%d/%m/%Y', '%m/%d/%Y' "
                "or '%y-%m-%d'."
            )
    return best.dropna().dt.strftime("%Y-%m-%d").astype(str)


def _dates(values: pd.Series, time_format: str) -> pd.Series:
    try:
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(values, format=time_format, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise HypersarError(f"Bad setting: data.time_format: {error}") from error
    return dates.dt.as_unit("us")


def _seconds(values: pd.Series, time_format: str) -> pd.Series:
    dates = _dates(values, time_format)
    return (dates.dropna().astype("int64") / 1e6).reindex(values.index)
