"""Which items a request's `where`, `allow` and `deny` let through."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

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


class Filters:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.unlisted = catalogue, np.flatnonzero(~catalogue.listed)
        self._indexed: dict[str, tuple[np.ndarray, np.ndarray, pd.Index]] = {}

    def excluded(self, request: Request) -> np.ndarray:
        """Return the numbers of the items that may not be shown."""
        if not request.where and request.allow is None and not len(request.deny):
            return self.unlisted
        ids, passes = self.catalogue.ids, self.catalogue.listed.copy()
        for name, condition in request.where.items():
            passes &= self._marked(self._holding(name, condition))
        if request.allow is not None:
            passes &= self._marked(ids.known(request.allow))
        passes[ids.known(request.deny)] = False
        return np.flatnonzero(~passes)

    def _marked(self, items: np.ndarray) -> np.ndarray:
        return np.bincount(items, minlength=len(self.catalogue)) > 0

    def _holding(self, typed: str, condition: Any) -> np.ndarray:
        kinds, name = self.catalogue.attributes, str(typed).strip().casefold()
        if name not in kinds and name in self.catalogue.columns.keys() - TEXT_COLUMNS:
            return np.zeros(0, np.int64)
        if name not in kinds:
            known = ", ".join(kinds) or "none: the catalogue has no further columns"
            raise HypersarError(f"There is no attribute {typed!r}. The known ones are: {known}.")
        items, codes, values = self._index(name)
        if isinstance(condition, Mapping):
            low, high = _range(name, kinds[name], condition)
            return items[((values >= low) & (values <= high))[codes]]
        wanted = condition if pd.api.types.is_list_like(condition) else [condition]
        return items[values.isin([_value(name, kinds[name], one) for one in wanted])[codes]]

    def _index(self, name: str) -> tuple[np.ndarray, np.ndarray, pd.Index]:
        """Return each pair's item and code, and the value of each code."""
        if name not in self._indexed:
            items, values = self.catalogue.values(name)
            coded = values.dictionary_encode()
            distinct = [
                normalise(v) if isinstance(v, str) else v for v in coded.dictionary.to_pylist()
            ]
            self._indexed[name] = items, coded.indices.to_numpy(), pd.Index(distinct, dtype=object)
        return self._indexed[name]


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
