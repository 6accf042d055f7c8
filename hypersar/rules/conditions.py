"""Find the items that meet a `where`: values, ranges of numbers or dates, and `not`."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.readers.amounts import parse_amount
from hypersar.rules.columns import Column, Columns
from hypersar.rules.dates import MICROSECOND, period
from hypersar.rules.values import between, equal_to
from hypersar.util.errors import HypersarError

TYPED = re.compile(r"(.+?)(<=|>=|!=|<|>|=)(.*)", re.S)


def meeting(columns: Columns, where: Mapping[str, Any]) -> np.ndarray:
    """Return a mask of the items that meet all the conditions, with one and the same variant."""
    shared = {name: one for name, one in where.items() if not columns.varies(name)}
    mask = _meeting_all(columns, shared, size := len(columns.catalogue))
    if len(shared) < len(where):
        rows = meeting_by_row(columns, where)
        with_a_variant = marked(size, [columns.catalogue.variants.item[rows[size:]]])
        mask &= np.where(columns.is_single, rows[:size], with_a_variant)
    return mask


def meeting_by_row(columns: Columns, where: Mapping[str, Any]) -> np.ndarray:
    """Return a mask of the rows of `Columns.by_row` that meet the conditions on what varies."""
    varying = {name: one for name, one in where.items() if columns.varies(name)}
    return _meeting_all(columns, varying, len(columns.catalogue) + len(columns.catalogue.variants))


def marked(size: int, parts: Iterable[np.ndarray]) -> np.ndarray:
    marks = np.zeros(size, bool)
    for items in parts:
        marks[items] = True
    return marks


def _meeting_all(columns: Columns, where: Mapping[str, Any], size: int) -> np.ndarray:
    mask = np.ones(size, bool)
    for name, condition in where.items():
        mask &= _meeting(columns.by_row(name), name, condition)
    return mask


def _meeting(column: Column, name: str, condition: Any) -> np.ndarray:
    if not isinstance(condition, Mapping):
        wanted = condition if pd.api.types.is_list_like(condition) else [condition]
        return marked(column.size, equal_to(column, name, wanted))
    if not condition or condition.keys() - {"min", "max", "not"}:
        raise HypersarError(f"A dict for {name!r} has min, max or both, or not, and nothing else.")
    if condition.keys() == {"not"}:
        return ~_meeting(column, name, condition["not"])
    marks = marked(column.size, between(column, name, condition.get("min"), condition.get("max")))
    return marks & ~_meeting(column, name, condition["not"]) if "not" in condition else marks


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
        bounds = [bound := _inclusive(name, sign, value), held.get(key, bound)]
        if len({_order(one)[0] for one in bounds}) > 1:
            raise HypersarError(f"{name!r} is given both a number and a date. Leave one out.")
        held[key] = tighter(bounds, key=_order)
    return where


def _inclusive(name: str, sign: str, value: str) -> float | str:
    """Return the inclusive bound that a comparison with a typed value stands for."""
    way = {"<": -1, ">": 1}.get(sign, 0)
    if not value.isdigit() and (span := period(value)):
        return (span[sign in ("<=", ">")] + way * MICROSECOND).isoformat(timespec="microseconds")
    if (amount := parse_amount(value)) is None:
        raise HypersarError(f"{name!r} is compared with {value!r}, which is not a number or date.")
    number = math.nextafter(amount[0], way * math.inf) if way else amount[0]
    return (
        f"{np.format_float_positional(number, min_digits=4)} {amount[1]}" if amount[1] else number
    )


def _order(bound: float | str) -> tuple[bool, Any]:
    """Return whether a bound is a date, and a key by which bounds of that type compare."""
    if span := period(bound):
        return True, span[0]
    return False, float(str(bound).split()[0])
