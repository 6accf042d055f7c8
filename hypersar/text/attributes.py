"""An item's attribute values as words."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from hypersar.data.catalogue import Catalogue
from hypersar.data.readers.units import is_currency, unit_of
from hypersar.text.tokenise import phrase, words

MAX_CONTENT_WORDS = 48


class Values(NamedTuple):
    """`by_item` is items by `names`. Each row has its entries in the order of the attributes."""

    names: list[str]
    by_item: sp.csr_array

    def lists(self) -> list[list[str]]:
        spelt = np.array(self.names, object)[self.by_item.indices].tolist()
        return [spelt[first:last] for first, last in pairwise(self.by_item.indptr.tolist())]


def labels(catalogue: Catalogue) -> Values:
    """Return the values that a person could search for: texts, and measures such as 500 ml."""
    kinds, units = catalogue.attributes, catalogue.units
    measures = [name for name, unit in units.items() if _is_measure(unit)]

    def label(name: str, value: Any) -> str | None:
        if name in measures:
            return f"{value:.15g} {units[name]}"
        return value if _is_readable(value) else None

    return _spelt(catalogue, [n for n in kinds if kinds[n] == "text" or n in measures], label)


def attribute_keywords(catalogue: Catalogue) -> Values:
    """Return a keyword for each value. A readable one is spelt as a query is."""
    return _spelt(catalogue, catalogue.attributes, _keyword)


def content_keywords(catalogue: Catalogue) -> list[list[str]]:
    """Return each item's distinct keywords: its attribute values, then the words of its text."""
    parts = attribute_keywords(catalogue).lists(), catalogue.titles, catalogue.texts("description")
    return [
        list(dict.fromkeys([*values, *words(f"{title} {description}")[:MAX_CONTENT_WORDS]]))
        for values, title, description in zip(*parts, strict=True)
    ]


def _spelt(
    catalogue: Catalogue, attributes: Iterable[str], spell: Callable[[str, Any], str | None]
) -> Values:
    """`spell` is given each attribute's distinct values, and leaves one out by returning None."""
    numbers, pairs = dict[str, int](), [np.zeros((2, 0), np.int32)]
    for name in attributes:
        items, values = catalogue.values(name)
        coded: pa.DictionaryArray = values.dictionary_encode()
        spelt = (spell(name, value) for value in coded.dictionary.to_pylist())
        own = [-1 if text is None else numbers.setdefault(text, len(numbers)) for text in spelt]
        columns = np.array(own, np.int32)[coded.indices.to_numpy()]
        pairs.append(np.array([items[columns >= 0], columns[columns >= 0]], np.int32))
    items, columns = np.hstack(pairs)
    starts = np.append(0, np.bincount(items, minlength=len(catalogue)).cumsum())
    parts = np.ones(len(items), np.float32), columns[np.argsort(items, kind="stable")], starts
    return Values(list(numbers), sp.csr_array(parts, shape=(len(catalogue), len(numbers))))


def _is_readable(value: str) -> bool:
    """Whether a text has words, and is not just a code or some links."""
    if "://" in value:
        value = " ".join(word for word in value.split() if "://" not in word)
    return any(map(str.isalpha, value))


def _is_measure(unit: str) -> bool:
    return bool(unit) and not is_currency(unit_of(unit))


def _keyword(name: str, value: str | float | bool) -> str:
    if isinstance(value, float) and math.isfinite(value):
        # Numbers within about a factor of 1.4 of each other count as the same.
        return f"{name}~{round(math.copysign(2 * math.log2(1 + abs(value)), value))}"
    return phrase(value) if isinstance(value, str) and _is_readable(value) else f"{name}={value}"
