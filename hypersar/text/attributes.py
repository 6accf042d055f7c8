"""An item's attribute values as words."""

import math

import pyarrow as pa

from hypersar.data.catalogue import Catalogue
from hypersar.text.tokenise import phrase, words

MAX_CONTENT_WORDS = 48


def labels(catalogue: Catalogue) -> list[list[str]]:
    """Return each item's text values that a person could read: no codes and no links."""
    found: list[list[str]] = [[] for _ in range(len(catalogue))]
    for name, kind in catalogue.attributes.items():
        if kind == "text":
            items, values = catalogue.values(name)
            for item, value in zip(items.tolist(), values.to_pylist(), strict=True):
                if _is_readable(value):
                    found[item].append(value)
    return found


def attribute_keywords(catalogue: Catalogue) -> list[list[str]]:
    """Return a keyword for each of each item's values. A readable one is spelt as a query is."""
    found: list[list[str]] = [[] for _ in range(len(catalogue))]
    for name in catalogue.attributes:
        items, values = catalogue.values(name)
        coded: pa.DictionaryArray = values.dictionary_encode()
        spelt = [_keyword(name, value) for value in coded.dictionary.to_pylist()]
        for item, code in zip(items.tolist(), coded.indices.to_pylist(), strict=True):
            found[item].append(spelt[code])
    return [list(dict.fromkeys(own)) for own in found]


def content_keywords(catalogue: Catalogue) -> list[list[str]]:
    """Return each item's distinct keywords: its attribute values, then the words of its text."""
    parts = attribute_keywords(catalogue), catalogue.titles, catalogue.texts("description")
    return [
        list(dict.fromkeys([*values, *words(f"{title} {description}")[:MAX_CONTENT_WORDS]]))
        for values, title, description in zip(*parts, strict=True)
    ]


def _is_readable(value: str) -> bool:
    return "://" not in value and any(map(str.isalpha, value))


def _keyword(name: str, value: str | float | bool) -> str:
    if isinstance(value, float) and math.isfinite(value):
        # Numbers within about a factor of 1.4 of each other count as the same.
        return f"{name}~{round(math.copysign(2 * math.log2(1 + abs(value)), value))}"
    return phrase(value) if isinstance(value, str) and _is_readable(value) else f"{name}={value}"
