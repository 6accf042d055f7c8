"""The one place where raw ids become numbers and turn back."""

from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import regex

from hypersar.util.errors import HypersarError

UNKNOWN = -1
# An export that has met a blank cell may write 17 as 17.0.
FLOAT_ENDING = regex.compile(r"(?<=^\d+)\.0+$")


class Ids:
    """String ids, each with a number that it keeps for good. A blank is no id."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = np.array(list(names), dtype=object)

    def extended(self, *columns: pd.Series) -> "Ids":
        """Append the ids that are new, in the order of their hashes.

        Ties in a ranking go to the lower number, so the order must say nothing about an item:
        order of appearance, or of the ids themselves, would favour the popular ones.
        """
        distinct = [np.asarray(column.unique(), dtype=object) for column in columns]
        names = pd.unique(np.concatenate(distinct))
        new = names[np.array([name != "" and name not in self._numbers for name in names], bool)]
        return Ids([*self.names, *new[np.argsort(pd.util.hash_array(new))]]) if len(new) else self

    def without(self, numbers: np.ndarray) -> "Ids":
        """Blank some ids. Their numbers are never used again."""
        names = self.names.copy()
        names[numbers] = ""
        return Ids(names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names) if name}

    def number(self, name: str) -> int:
        return self._numbers.get(name, UNKNOWN)

    def numbers(self, column: pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(column)
        return np.array([self.number(name) for name in distinct.tolist()], dtype=np.int64)[codes]

    def has(self, column: pd.Series) -> np.ndarray:
        """Return a mask of the ids that have a number."""
        return self.numbers(column) != UNKNOWN

    def known(self, names: Iterable[str]) -> np.ndarray:
        """Return the numbers of those names that have one, in their order."""
        numbers = self._numbers
        return np.array([numbers[name] for name in names if name in numbers], np.int64)

    def spelt(self, numbers: np.ndarray) -> np.ndarray:
        """Return the ids of some numbers, with a blank for UNKNOWN."""
        return np.append(self.names, "")[numbers]


def spell(value: Any) -> str:
    """Return one value as trimmed text, or a blank if it is missing.

    >>> [spell(value) for value in (" 007 ", 7, 7.0, 7.5, None)]
    ['007', '7', '7', '7.5', '']
    """
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if pd.api.types.is_list_like(value := _plain(value)):
        raise HypersarError(
            f"One value is needed here, not a {type(value).__name__} of them. For many requests, "
            "use recommend_many."
        )
    if pd.isna(value):
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    is_fractional = isinstance(value, float | np.floating | Decimal)
    is_whole = is_fractional and abs(value) != np.inf and value == int(value)
    return str(int(value) if is_whole else value).strip()


def as_id(value: Any) -> str:
    """As `spell`, but refuse a float that may have been rounded from another id."""
    if isinstance(value, str):
        return value.strip()
    value = _plain(value)
    if isinstance(value, float | np.floating) and np.spacing(np.abs(value)) > 1:
        raise HypersarError(
            f"The id {value} is a float too large to be exact. Give ids as text or integers."
        )
    return spell(value)


def as_ids(values: Any) -> list[str]:
    """Return one value, a collection or tensor of them, or a frame's `item` column, as ids."""
    if isinstance(values, pd.DataFrame):
        if "item" not in values and values.shape[1] != 1:
            raise HypersarError("A frame of ids needs one column, or a column named 'item'.")
        values = values["item"] if "item" in values else values.iloc[:, 0]
    if isinstance(values, pd.Series | pd.Index):
        return as_texts(pd.Series(values)).tolist()
    values = _plain(values)
    return [as_id(value) for value in (values if pd.api.types.is_list_like(values) else [values])]


def as_texts(column: pd.Series, convert: Callable[[Any], str] = as_id) -> pd.Series:
    """Do to a whole column what `convert`, which is `as_id` or `spell`, does to one value."""
    try:
        if column.dtype == object:
            return pd.Series([convert(cell) for cell in column], column.index, dtype=str)
        if column.dtype.kind in "iuM" or pd.api.types.is_string_dtype(column.dtype):
            texts = pa.array(column).cast(pa.string()).fill_null("").to_pandas()
            return texts.astype(str).str.strip().set_axis(column.index)
        codes, distinct = pd.factorize(column)
        spelt = np.array([*map(convert, np.asarray(distinct)), ""], dtype=object)
        return pd.Series(spelt[codes], column.index, dtype=str)
    except (ValueError, pa.ArrowException) as error:
        raise HypersarError(f"Could not read the column {column.name!r}: {error}") from error


def _plain(value: Any) -> Any:
    """Return the NumPy or Python form of a tensor or an Arrow value."""
    if hasattr(value, "detach"):
        value = value.detach().cpu().numpy()
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return value[()]
    return value.as_py() if isinstance(value, pa.Scalar) else value
