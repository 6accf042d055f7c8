"""Which items meet a `where`: values, ranges of numbers or dates, and `not`."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.catalogue import TRUTHS
from hypersar.data.ids import as_id
from hypersar.data.log import DAY
from hypersar.rules.columns import Column, Columns
from hypersar.text.tokenise import normalise
from hypersar.util.errors import HypersarError

TYPED = re.compile(r"(.+?)(<=|>=|!=|<|>|=)(.*)", re.S)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d.*)?")
MICROSECOND = pd.Timedelta(1, "us")


def meeting(columns: Columns, where: Mapping[str, Any]) -> np.ndarray:
    """Return a mark for each item that meets all the conditions, of which there is one at least."""
    first, *others = (_meeting(columns[name], name, one) for name, one in where.items())
    for marks in others:
        first &= marks
    return first


def marked(size: int, parts: Iterable[np.ndarray]) -> np.ndarray:
    marks = np.zeros(size, bool)
    for items in parts:
        marks[items] = True
    return marks


def _meeting(column: Column, name: str, condition: Any) -> np.ndarray:
    if not isinstance(condition, Mapping):
        wanted = condition if pd.api.types.is_list_like(condition) else [condition]
        return marked(column.size, (_equal(column, name, value) for value in wanted))
    if not condition or condition.keys() - {"min", "max", "not"}:
        raise HypersarError(f"A dict for {name!r} has min, max or both, or not, and nothing else.")
    if condition.keys() == {"not"}:
        return ~_meeting(column, name, condition["not"])
    low, high = condition.get("min"), condition.get("max")
    marks = marked(column.size, [_between(column, name, low, high)])
    return marks & ~_meeting(column, name, condition["not"]) if "not" in condition else marks


def _equal(column: Column, name: str, value: Any) -> np.ndarray:
    if isinstance(value, Mapping) or pd.api.types.is_list_like(value) or value is None:
        raise HypersarError(f"{name!r} takes a value, a list of values or a range, not {value!r}.")
    if column.kind == "number" or (_period(value) and column.dates(or_refuse=False)):
        return _between(column, name, value, value)
    wanted: str | bool = normalise(as_id(value))
    if column.kind == "boolean":
        if wanted not in TRUTHS:
            raise HypersarError(f"The attribute {name!r} is true or false, not {value!r}.")
        wanted = TRUTHS[str(wanted)]
    if wanted not in column.values:
        return column.item[:0]
    return column.having(place := column.values.get_loc(wanted), place + 1)


def _between(column: Column, name: str, low: Any, high: Any) -> np.ndarray:
    """Bounds are inclusive, and a date with no time stands for its whole day."""
    if not len(column.values):
        return column.item
    if column.kind == "number" and not (_period(low) or _period(high)):
        least = -math.inf if low is None else _number(name, low)
        most = math.inf if high is None else _number(name, high)
    elif (dates := column.dates()) is None:
        if column.kind == "number":
            raise HypersarError(f"The attribute {name!r} has numbers, not dates.")
        raise HypersarError(
            f"The attribute {name!r} has no numbers or dates, so it takes no range."
        )
    else:
        column = dates
        least = -math.inf if low is None else _dated(name, low)[0].timestamp()
        most = math.inf if high is None else _dated(name, high)[1].timestamp()
    first, end = column.values.searchsorted(least), column.values.searchsorted(most, "right")
    return column.having(first, end)


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if math.isnan(number):
        raise HypersarError(f"The attribute {name!r} is a number, and {value!r} is not.")
    return number


def _period(value: Any) -> tuple[pd.Timestamp, pd.Timestamp] | None:
    """Return the first and the last moment of a date or a time, which is in UTC unless it says."""
    if isinstance(value, date | np.datetime64):
        value = str(value)
    if not (isinstance(value, str) and (found := ISO_DATE.fullmatch(value.strip()))):
        return None
    if pd.isna(first := pd.to_datetime(found[0], format="ISO8601", utc=True, errors="coerce")):
        return None
    first = first.as_unit("us")
    return first, first if found[1] else first + (pd.Timedelta(DAY, "s") - MICROSECOND)


def _dated(name: str, value: Any) -> tuple[pd.Timestamp, pd.Timestamp]:
    if (period := _period(value)) is None:
        raise HypersarError(
            f"The attribute {name!r} has dates, and {value!r} is none. Write 2024-01-31, or "
            "2024-01-31T09:30."
        )
    return period


def parse_where(conditions: Iterable[str]) -> dict[str, Any]:
    """Turn conditions as they are typed into a `where`. Values of one attribute are alternatives.

    >>> parse_where(["colour=red", "colour=blue", "price<=40", "brand!=Acme"])
    {'colour': ['red', 'blue'], 'price': {'max': 40.0}, 'brand': {'not': ['Acme']}}
    """
    where: dict[str, Any] = {}
    for text in conditions:
        if (found := TYPED.fullmatch(text)) is None:
            raise HypersarError(f"{text!r} is no condition. Write colour=red or 'price<=40'.")
        name, sign, value = (part.strip() for part in found.groups())
        held = where.setdefault(name.casefold(), [] if sign == "=" else {})
        if isinstance(held, list) != (sign == "="):
            raise HypersarError(f"{name!r} is given both a value and a range or !=. Leave one out.")
        if sign in ("=", "!="):
            (held if sign == "=" else held.setdefault("not", [])).append(value)
            continue
        key, tighter = ("max", min) if sign[0] == "<" else ("min", max)
        bound = _inclusive(name, sign, value)
        if type(held.get(key, bound)) is not type(bound):
            raise HypersarError(f"{name!r} is given both a number and a date. Leave one out.")
        held[key] = tighter(bound, held.get(key, bound))
    return where


def _inclusive(name: str, sign: str, value: str) -> float | str:
    way = {"<": -1, ">": 1}.get(sign, 0)
    if period := _period(value):
        return (period[sign in ("<=", ">")] + way * MICROSECOND).isoformat(timespec="microseconds")
    number = _number(name, value)
    return math.nextafter(number, way * math.inf) if way else number
