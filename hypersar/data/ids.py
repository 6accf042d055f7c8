"""The one place where raw ids become numbers and turn back."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from hypersar.util.errors import HypersarError

UNKNOWN = -1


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
        return np.array([self.number(name) for name in distinct], dtype=np.int64)[codes]

    def known(self, names: Iterable[str]) -> np.ndarray:
        """Return the numbers of those names that have one, in their order."""
        numbers = self._numbers
        return np.array([numbers[name] for name in names if name in numbers], np.int64)

    def spelt(self, numbers: np.ndarray) -> np.ndarray:
        """Return the ids of some numbers, with a blank for UNKNOWN."""
        return np.append(self.names, "")[numbers]


def spell(value: object) -> str:
    """Return an id as text: the 7.0 that pandas makes of 7 is "7"."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_id(value: object) -> str:
    """Return one value of a request as an id, or a blank if it is missing."""
    if isinstance(value, str):
        return value.strip()
    if pd.api.types.is_list_like(value):
        raise HypersarError("Give one user, item or query. For many, use recommend_many.")
    return "" if pd.isna(value) else spell(value)


def as_ids(values: object) -> list[str]:
    """Return one value, or a collection of them, as ids."""
    return [as_id(value) for value in (values if pd.api.types.is_list_like(values) else [values])]  # type: ignore[attr-defined]
