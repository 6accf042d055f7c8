"""Dates in attributes and in conditions. A year or a month alone is a date too."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.readers.times import look_like_dates, read_times

YEAR, MONTH = r"([12]\d{3})", r"(0?[1-9]|1[0-2])"
# Each partial spelling, and the first day that it stands for.
PARTIAL = {
    rf"^{YEAR}(?:-00){{0,2}}$": r"\1/01/01",
    rf"^{YEAR}[-/]{MONTH}(?:-00)?$": r"\1/\2/01",
    rf"^{MONTH}[-/.]{YEAR}$": r"\2/\1/01",
}
ISO_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)([ T]\d.*)?)?)?")
MICROSECOND = timedelta(microseconds=1)
LAST_OF_A_DAY = timedelta(days=1) - MICROSECOND
Period = tuple[datetime, datetime]


def date_cells(texts: pd.Series) -> pd.Series:
    """Return the texts that look like dates, with a partial one as its first day.

    Years count only beside some other date, as four digits alone may be anything. Beside
    2019-20, 2010-11 is a season and not a month.
    """
    is_partial = texts.str.fullmatch("|".join(PARTIAL))
    whole, partial = texts[look_like_dates(texts) & ~is_partial], texts[is_partial]
    has_seasons = texts.str.fullmatch(r"\d{4}-(?:1[3-9]|[2-9]\d)").any()
    if whole.empty and (has_seasons or partial.str.isdigit().all()):
        return whole
    for spelling, first_day in PARTIAL.items():
        partial = partial.str.replace(spelling, first_day, regex=True)
    days = pd.to_datetime(partial, format="%Y/%m/%d", errors="coerce")
    return pd.concat([whole, days.dropna().dt.strftime("%Y-%m-%d").astype(str)])


def in_seconds(cells: pd.Series, size: int) -> np.ndarray:
    """Return the epoch seconds of some cells at their indices, with NaN for all that is no date."""
    seconds = np.full(size, np.nan)
    times, is_dated, _ = read_times(cells)
    seconds[cells.index] = times if is_dated else np.nan
    return seconds


def period(value: Any) -> Period | None:
    """Return the first and last moment of an ISO year, month, day or time, by default in UTC."""
    if isinstance(value, str):
        return _period(value)
    return _period(str(value)) if isinstance(value, date | np.datetime64) else None


@lru_cache(4096)
def _period(text: str) -> Period | None:
    if not (found := ISO_DATE.fullmatch(text := text.strip())):
        return None
    year, month, day, time = found.groups()
    try:
        if time:
            moment = datetime.fromisoformat(text[:11] + "0" * (time[2:3] == ":") + text[11:])
            moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
            return moment, moment
        first = datetime(int(year), int(month or 1), int(day or 1), tzinfo=UTC)
        if day:
            return first, first + LAST_OF_A_DAY
        last_month = int(month or 12)
        last = first.replace(month=last_month, day=monthrange(first.year, last_month)[1])
        return first, last + LAST_OF_A_DAY
    except ValueError:
        return None
