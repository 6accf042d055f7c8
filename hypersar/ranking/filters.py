"""Which items a request's `where`, `allow` and `deny` let through."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hypersar.data.catalogue import TEXT_COLUMNS, TRUTHS, Catalogue
from hypersar.data.ids import as_id
from hypersar.ranking.request import Request
from hypersar.text.tokenise import normalise
from hypersar.util.errors import HypersarError

CONDITION = re.compile(r"(.+?)(<=|>=|<|>|=)(.*)", re.S)
# Each sign's bound, and the way that it is nudged to make it inclusive.
BOUNDS = {"<=": ("max", 0), ">=": ("min", 0), "<": ("max", -1), ">": ("min", 1)}


class Column(NamedTuple):
    """An attribute's distinct `values`, sorted if they are numbers, and the items that have each.

    Those of value n are `items[starts[n] : starts[n + 1]]`.
    """

    values: pd.Index
    starts: np.ndarray
    items: np.ndarray


class Filters:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._columns: dict[str, Column] = {}

    def passing(self, request: Request) -> np.ndarray:
        """Return which items may be shown. The array may be the catalogue's own."""
        ids, passes = self.catalogue.ids, self.catalogue.listed
        for name, condition in request.where.items():
            passes = passes & self._marked(self._holding(name, condition))
        if request.allow is not None:
            passes = passes & self._marked([ids.known(request.allow)])
        return passes & ~self._marked([ids.known(request.deny)]) if len(request.deny) else passes

    def _marked(self, parts: list[np.ndarray]) -> np.ndarray:
        marks = np.zeros(len(self.catalogue), bool)
        for items in parts:
            marks[items] = True
        return marks

    def _holding(self, typed: str, condition: Any) -> list[np.ndarray]:
        kinds, name = self.catalogue.attributes, str(typed).strip().casefold()
        if name not in kinds and name in self.catalogue.columns.keys() - TEXT_COLUMNS:
            return []
        if name not in kinds:
            known = ", ".join(kinds) or "none: the catalogue has no further columns"
            raise HypersarError(f"There is no attribute {typed!r}. The known ones are: {known}.")
        values, starts, items = self._column(name)
        if isinstance(condition, Mapping):
            low, high = _range(name, kinds[name], condition)
            spans = [(values.searchsorted(low), values.searchsorted(high, "right"))]
        else:
            wanted = condition if pd.api.types.is_list_like(condition) else [condition]
            held = (one for one in (_value(name, kinds[name], v) for v in wanted) if one in values)
            spans = [(place, place + 1) for place in map(values.get_loc, held)]
        return [items[starts[first] : starts[last]] for first, last in spans]

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            items, values = self.catalogue.values(name)
            coded = values.dictionary_encode()
            distinct, is_text = (
                coded.dictionary.to_pylist(),
                self.catalogue.attributes[name] == "text",
            )
            spelt = (
                pd.Index(list(map(normalise, distinct)), object) if is_text else pd.Index(distinct)
            )
            code, known = pd.factorize(spelt, sort=not is_text)
            codes = code[coded.indices.to_numpy()]
            order = np.argsort(codes, kind="stable")
            starts = codes[order].searchsorted(np.arange(len(known) + 1))
            # pandas builds its table at the first look-up, which two threads must not share.
            known.get_indexer(known[:1])
            self._columns[name] = Column(known, starts, items[order])
        return self._columns[name]


def _range(name: str, kind: str, bounds: Mapping[str, Any]) -> tuple[float, float]:
    if kind != "number":
        raise HypersarError(f"The attribute {name!r} is not a number, so it takes no range.")
    if not bounds or bounds.keys() - {"min", "max"}:
        raise HypersarError(f"A range for {name!r} has min, max or both, and nothing else.")
    given = {key: _number(name, value) for key, value in bounds.items() if value is not None}
    return given.get("min", -math.inf), given.get("max", math.inf)


def _value(name: str, kind: str, value: Any) -> str | float | bool:
    if isinstance(value, Mapping) or pd.api.types.is_list_like(value) or value is None:
        raise HypersarError(f"{name!r} takes a value, a list of values or a range, not {value!r}.")
    if kind == "number":
        return _number(name, value)
    text = normalise(as_id(value))
    if kind == "boolean" and text not in TRUTHS:
        raise HypersarError(f"The attribute {name!r} is true or false, not {value!r}.")
    return TRUTHS[text] if kind == "boolean" else text


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if math.isnan(number):
        raise HypersarError(f"The attribute {name!r} is a number, and {value!r} is not.")
    return number


def parse_where(conditions: Iterable[str]) -> dict[str, Any]:
    """Turn conditions as they are typed into a `where`. Values of one attribute are alternatives.

    >>> parse_where(["colour=red", "colour=blue", "price<=40"])
    {'colour': ['red', 'blue'], 'price': {'max': 40.0}}
    """
    where: dict[str, Any] = {}
    for text in conditions:
        if (found := CONDITION.fullmatch(text)) is None:
            raise HypersarError(f"{text!r} is no condition. Write colour=red or 'price<=40'.")
        name, sign, value = (part.strip() for part in found.groups())
        held = where.setdefault(name.casefold(), [] if sign == "=" else {})
        if isinstance(held, list) != (sign == "="):
            raise HypersarError(f"{name!r} is given both a value and a range. Leave one out.")
        if sign == "=":
            held.append(value)
        else:
            (bound, way), number = BOUNDS[sign], _number(name, value)
            number = math.nextafter(number, way * math.inf) if way else number
            held[bound] = (min if bound == "max" else max)(number, held.get(bound, number))
    return where
