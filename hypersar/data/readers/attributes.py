"""Type a catalogue's column by what its cells say, so that every file format gives the same."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from hypersar.data.ids import as_texts, spell
from hypersar.data.readers.lists import unpacked
from hypersar.data.readers.numbers import parse_numbers

logger = logging.getLogger(__name__)
BOOLEANS = {"true": True, "false": False}
# These are gaps among numbers or booleans, and values among texts: NA is also Namibia.
GAPS = ("", "-", "#n/a", "n/a", "na", "nan", "none", "null")
# A number would lose the first zeros, the sign or the last digits of these.
CODE = r"0\d+|\+\d+|\d{16,}"
DIGITS = r"\W?[\d\s.,]*\d\s?\W?"


def as_prose(column: pd.Series, nulls: Collection[str]) -> pa.Array:
    """Return titles or descriptions. A list of paragraphs is joined."""
    texts = (" ".join(_texts(cell, nulls)) for cell in column.array)
    return pa.array([text or None for text in texts], pa.string())


def as_attribute(name: str, column: pd.Series, nulls: Collection[str]) -> pa.Array | None:
    """Return lists of text, booleans, numbers or text; or None for nested records."""
    # A float32 is spelt as its own type prints it, so that 9.99 stays 9.99.
    cells = list(as_texts(column, spell) if column.dtype.kind == "f" else column.array)
    if any(map(_is_nested, cells)):
        logger.warning("The catalogue's column %r holds nested records, and is not used.", name)
        return None
    lists = [_texts(unpacked(cell), nulls) for cell in cells]
    if any(len(values) > 1 for values in lists):
        return pa.array([values or None for values in lists], pa.list_(pa.string()))
    texts = pd.Series(["".join(values) for values in lists], dtype=str)
    filled = texts[~texts.str.lower().isin(GAPS)]
    if len(filled) and not filled.str.fullmatch(CODE).any():
        if filled.str.lower().isin(BOOLEANS).all():
            return pa.array([BOOLEANS.get(text.lower()) for text in texts], pa.bool_())
        numbers = parse_numbers(filled)
        if numbers.notna().all():
            return pa.array(numbers.reindex(texts.index), pa.float64(), from_pandas=True)
        if filled.str.fullmatch(DIGITS).mean() >= 0.5:
            odd = filled[numbers.isna()].iloc[0]
            logger.warning("The attribute %r is text, as %r is not a plain number.", name, odd)
    return pa.array([text or None for text in texts], pa.string())


def _is_nested(cell: Any) -> bool:
    if isinstance(cell, str) or not pd.api.types.is_list_like(cell):
        return False
    return isinstance(cell, Mapping) or any(map(pd.api.types.is_list_like, cell))


def _texts(cell: Any, nulls: Collection[str]) -> list[str]:
    cell = cell.values() if isinstance(cell, Mapping) else cell
    values = cell if pd.api.types.is_list_like(cell) else [cell]
    return [text for text in map(spell, values) if text and text not in nulls]
