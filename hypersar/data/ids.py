"""The one place where raw ids become numbers and turn back."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd


class Ids:
    """A fixed list of string ids. An unknown id has the number -1."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = np.array(list(names), dtype=object)

    @classmethod
    def collect(cls, *columns: pd.Series) -> "Ids":
        """Number the distinct ids in the order of their hashes.

        Ties in a ranking go to the lower number, so the order must say nothing about an item:
        order of appearance, or of the ids themselves, would favour the popular ones.
        """
        distinct = [np.asarray(column.unique(), dtype=object) for column in columns]
        names = pd.unique(np.concatenate(distinct))
        return cls(names[np.argsort(pd.util.hash_array(names))])

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def number(self, name: str) -> int:
        return self._numbers.get(name, -1)

    def numbers(self, column: pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(column)
        return np.array([self.number(name) for name in distinct], dtype=np.int64)[codes]


def spell(value: object) -> str:
    """Return an id as text: the 7.0 that pandas makes of 7 is "7"."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
