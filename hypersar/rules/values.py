"""Look a condition's values up in a column, and refuse those whose type the column cannot have."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.ids import as_id
from hypersar.data.readers.amounts import parse_amount
from hypersar.data.readers.flags import TRUTHS
from hypersar.data.readers.units import unit_of
from hypersar.rules.columns import Column
from hypersar.rules.dates import period
from hypersar.text.markup import plain
from hypersar.text.tokenise import normalise
from hypersar.util.errors import HypersarError

FIRST_YEAR, LAST_YEAR = 1000, 9999
Span = tuple[float, float]


def equal_to(column: Column, name: str, wanted: Iterable[Any]) -> Iterator[np.ndarray]:
    """Yield the items that have any of the `wanted` values."""
    # A text column may be looked up as dates, numbers or flags too, each in one search.
    spans: dict[int, tuple[Column, list[Span]]] = {}
    for value in wanted:
        if not isinstance(value, str) and (value is None or pd.api.types.is_list_like(value)):
            raise HypersarError(
                f"{name!r} takes a value, a list of values or a range, not {value!r}."
            )
        if len(column.labels) and (found := _looked_up(column, name, value)):
            spans.setdefault(id(found[0]), (found[0], []))[1].append(found[1])
    for view, own in spans.values():
        yield from _within(view, own)


def between(column: Column, name: str, low: Any, high: Any) -> Iterator[np.ndarray]:
    """Yield the items in a range, with its ends. A day, month or year stands for all of it."""
    if not len(column.labels):
        return
    is_dated = column.kind == "text" or any(map(_is_date, (low, high)))
    if (view := (column.dates() if is_dated else None) or column.numbers()) is None:
        raise _refusal(column, name, "has no numbers or dates, so it takes no range")
    least = -math.inf if low is None else _span(column, view, name, low, math.ceil)[0]
    most = math.inf if high is None else _span(column, view, name, high, math.floor)[1]
    yield from _within(view, [(least, most)])


def _within(column: Column, spans: list[Span]) -> Iterator[np.ndarray]:
    """Yield the items with a value in any span. A span of texts is of their indices."""
    first, last = np.array(spans, float).T
    if column.kind != "text":
        values = column.values.to_numpy(float)
        first, last = values.searchsorted(first), values.searchsorted(last, "right") - 1
    found = np.column_stack([first, last + 1])[first <= last].astype(int)
    return (column.having(*pair) for pair in set(map(tuple, found.tolist())))


def _looked_up(column: Column, name: str, value: Any) -> tuple[Column, Span] | None:
    """Return the form of the column in which to look for a value, and the span to look in."""
    if column.kind == "text":
        return _among_texts(column, name, value)
    if column.kind == "boolean" or isinstance(value, bool | np.bool_):
        return _among_flags(column, name, value)
    if isinstance(value, str) and value.strip().lower() in TRUTHS and column.flags:
        return _among_flags(column, name, value)
    view = (column.dates() if _is_date(value) else None) or column
    return view, _span(column, view, name, value)


def _among_texts(column: Column, name: str, value: Any) -> tuple[Column, Span] | None:
    if (span := period(value)) and (dates := column.dates(or_refuse=False)):
        return dates, (span[0].timestamp(), span[1].timestamp())
    text = as_id(value)
    for spelt in map(normalise, (text, plain(text))):
        if spelt in column.values:
            return column, (place := column.values.get_loc(spelt), place)
    if isinstance(value, bool | np.bool_):
        return _among_flags(column, name, value)
    if _is_date(value) and not column.dates() and not column.has_a_date:
        raise _refusal(column, name, f"has no dates, so it cannot be {value!r}")
    if any(map(str.isdigit, text)) and (dates := column.dates(or_refuse=False)):
        return dates, _span(column, dates, name, value)
    if isinstance(value, str | date | np.datetime64):
        return None
    if numbers := column.numbers():
        return numbers, _span(column, numbers, name, value)
    if not column.has_a_number:
        raise _refusal(column, name, f"has no numbers, so it cannot be {value!r}")
    return None


def _among_flags(column: Column, name: str, value: Any) -> tuple[Column, Span]:
    if column.flags is None:
        raise _refusal(column, name, f"is not true or false, so it cannot be {value!r}")
    if (truth := TRUTHS.get(as_id(value).lower())) is None:
        raise HypersarError(f"The attribute {name!r} is true or false, not {value!r}.")
    return column.flags, (truth, truth)


def _span(
    column: Column, view: Column, name: str, value: Any, to_year: Callable[[Any], int] = round
) -> Span:
    """Return what a value covers in a `view` of numbers or dates. A number may be a year."""
    if view.kind == "number":
        return (number := _number(column, name, value, view.unit)), number
    is_year = isinstance(value, int | float | np.integer) and FIRST_YEAR <= value <= LAST_YEAR
    if (span := period(str(to_year(value)) if is_year else value)) is None:
        fault = f"has dates, and {value!r} is none. Write 2024-01-31, or 2024-01-31T09:30"
        raise _refusal(column, name, fault)
    return span[0].timestamp(), span[1].timestamp()


def _number(column: Column, name: str, value: Any, unit: str) -> float:
    if _is_date(value):
        raise _refusal(column, name, "has numbers, not dates")
    amount = parse_amount(str(value))
    if amount is None or math.isnan(amount[0]) or _overflows(value):
        raise _refusal(column, name, f"is a number, and {value!r} is not")
    number, spelt = amount
    if spelt and (unit_of(spelt) or spelt.casefold()) != (unit_of(unit) or unit.casefold()):
        has = f"is in {unit}" if unit else "has no unit"
        raise _refusal(column, name, f"{has}, so it cannot be compared with {value!r}")
    return number


def _overflows(value: Any) -> bool:
    return isinstance(value, int) and abs(value) > sys.float_info.max


def _is_date(value: Any) -> bool:
    """Whether a value can only be a date. `1999` and `2010-11` may be numbers or codes."""
    is_partial = isinstance(value, str) and len(value.strip()) < len("2024-01-31")
    return not is_partial and period(value) is not None


def _refusal(column: Column, name: str, fault: str) -> HypersarError:
    return HypersarError(f"The attribute {name!r} {fault}. {column.described()}")
