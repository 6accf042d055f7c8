"""Times: ISO dates, epoch numbers, a stated format, or a spelling that has only one reading."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from hypersar.data.readers.cells import refuse_cells
from hypersar.data.readers.numbers import parse_numbers
from hypersar.util.errors import HypersarError

# From 1980 to 2100. In seconds, and in each thousandth of them, these ranges do not meet.
EPOCH_RANGE = (3.155e8, 4.103e9)
COMPACT_FORMATS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
NUMERIC_DATE = r"^(\d{1,4})[./-] ?(\d{1,2})[./-] ?(\d{1,4}),?(.*)$"
# Each spelling, and the order that it shows. A whole year in front is never in doubt.
ORDERS = {
    "%Y/%m/%d": None,
    "%d/%m/%Y": "dmy",
    "%m/%d/%Y": "mdy",
    "%y/%m/%d": "ymd",
    "%d/%m/%y": "dmy",
    "%m/%d/%y": "mdy",
}
PLAIN = "plain"
# A few odd cells are faults in a column of dates, and do not make it one of plain numbers.
DATED_SHARE = 0.9
# As JavaScript prints it. The parser would take GMT+0100 for an hour behind, as POSIX does.
NAMED_OFFSET = r"(?i)\s*(?:GMT|UTC)\s*([+-]\d[\d:]*)(?:\s*\(.*\))?$"
# A month's name with a whole year, or 31-Jan-24. The parser would make up what others lack.
NAMED_MONTH = r"[A-Za-z]{3}.*\b\d{4}\b|\b\d{4}\b.*[A-Za-z]{3}|^\d\d?[ -][A-Za-z]{3}[ -]\d\d\b"


class AmbiguousDateError(HypersarError):
    def __init__(self, spelt: str) -> None:
        super().__init__(
            f"The dates are ambiguous: the day, month and year of {spelt!r} could be in more than "
            "one order. Give data.time_format, such as '%d/%m/%Y', '%m/%d/%Y' or '%y-%m-%d'."
        )
        self.spelt = spelt


class Times(NamedTuple):
    """Numbers that sort as the times do. `style` is as `Layout.times`."""

    values: np.ndarray
    dated: bool
    style: str | None


def parse_times(texts: pd.Series, time_format: str | None, style: str | None = None) -> Times:
    """As `read_times`, but a cell that is no time is refused."""
    times = read_times(texts, time_format, style)
    usual = "the rest of its column" if style in (None, PLAIN) else f"the model's dates ({style})"
    fault = (
        f"does not read as {usual}. Correct it, or fit with data.time_format (such as "
        "'%d/%m/%Y'), or with data.columns.time=null to do without times."
    )
    refuse_cells(texts, pd.Series(np.isnan(times.values), texts.index), "time", fault)
    return times


def read_times(texts: pd.Series, time_format: str | None = None, style: str | None = None) -> Times:
    """Dates become epoch seconds, and one without a zone is UTC. `style` is the earlier files'."""
    codes, distinct = pd.factorize(texts)
    values, shown = pd.Series(distinct, dtype=str), None
    if time_format is not None:
        # Cells that a workbook or a frame holds as dates come here in ISO form.
        times = _seconds(values, time_format)
        times = times.fillna(_seconds(values[times.isna() & values.str.contains("-")], "ISO8601"))
    elif parse_numbers(values[:1]).notna().any():
        numbers = parse_numbers(values)
        seconds = None if style == PLAIN else _numeric_dates(numbers.dropna())
        times, shown = (numbers, PLAIN) if seconds is None else (seconds, None)
    else:
        times = _seconds(values, "ISO8601")
        spelt, shown = _spelt_dates(values[times.isna()], style)
        times = times.fillna(spelt)
    by_row = times.reindex(values.index).to_numpy(float)[codes]
    return Times(by_row, shown != PLAIN and len(texts) > 0, shown)


def look_like_dates(texts: pd.Series) -> pd.Series:
    return texts.str.count(NUMERIC_DATE).gt(0) | texts.str.contains(NAMED_MONTH)


def _numeric_dates(numbers: pd.Series) -> pd.Series | None:
    """Read numbers that are like 20240131, or epoch times in any units."""
    for digits, compact in COMPACT_FORMATS.items():
        fits = (numbers // 10 ** (digits - 4)).between(1900, 2100) & (numbers % 1 == 0)
        if fits.mean() >= DATED_SHARE:
            seconds = _seconds(numbers[fits].astype("int64").astype(str), compact)
            if seconds.count() >= DATED_SHARE * len(numbers):
                return seconds
    # Systems write 0 for a time that they lack.
    seconds = numbers.where(numbers == 0)
    for scaled in (numbers / 1000.0**power for power in range(4)):
        seconds = seconds.mask(scaled.between(*EPOCH_RANGE), scaled)
    return seconds if seconds.notna().mean() >= DATED_SHARE and seconds.any() else None


def _spelt_dates(values: pd.Series, order: str | None) -> tuple[pd.Series, str | None]:
    parts, shown = values.str.extract(NUMERIC_DATE).dropna(), None
    others = values.drop(parts.index)
    spelt = others[others.str.contains(NAMED_MONTH)]
    if len(parts):
        days, shown = _iso_days(parts[0] + "/" + parts[1] + "/" + parts[2], values, order)
        spelt = pd.concat([spelt, (days + parts[3]).dropna()])
    return _seconds(spelt.str.replace(NAMED_OFFSET, r" \1", regex=True), "mixed"), shown


def _iso_days(
    days: pd.Series, values: pd.Series, order: str | None
) -> tuple[pd.Series, str | None]:
    """Take the order of day, month and year that fits the most dates, if no other does."""
    allowed = [form for form, own in ORDERS.items() if order is None or own in (order, None)]
    readings = {form: _dates(days, form) for form in allowed}
    best = max(readings.values(), key=lambda dates: dates.count())
    rivals = {form: dates for form, dates in readings.items() if dates.count() == best.count()}
    for rival in rivals.values():
        if not rival.equals(best):
            raise AmbiguousDateError(values[(rival != best).idxmax()])
    shown = ORDERS[next(iter(rivals))] if len(rivals) == 1 else None
    return best.dropna().dt.strftime("%Y-%m-%d").astype(str), shown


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
