"""Whole-number ids that an export wrote as floats.

One blank cell makes pandas write every id of its column as `17.0`, so two exports of the same log
may spell an id in two ways.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

FLOAT_ID, FLOAT_END = r"-?\d+\.0+", r"\.0+$"
# As pandas and spreadsheets write a long number, whose last digits are then lost.
ROUNDED_ID = r"\d\.\d+[eE]\+\d\d"
# As a spreadsheet may format a number.
GROUPED_ID = "[1-9]\\d{0,2}(?:[,. \u00a0]\\d{3})+"
# Returns a mask of the given ids that are already known.
IsKnown = Callable[[pd.Series], np.ndarray]


def without_float_endings(ids: pd.Series) -> pd.Series:
    """Drop the `.0` of every id, if all the ids of the column have one.

    >>> without_float_endings(pd.Series(["17.0", "", "3.0"])).tolist()
    ['17', '', '3']
    >>> without_float_endings(pd.Series(["17.0", "17"])).tolist()
    ['17.0', '17']
    """
    given = ids[ids != ""]
    are_floats = given.str.endswith("0").all() and given.str.fullmatch(FLOAT_ID).all()
    return ids.str.replace(FLOAT_END, "", regex=True) if are_floats else ids


def spelt_as_known(ids: pd.Series, is_known: IsKnown) -> pd.Series:
    """Give each unknown whole number its known spelling, if it has one.

    >>> known = lambda ids: ids.isin(["17", "5.0", "1200"]).to_numpy()
    >>> spelt_as_known(pd.Series(["17.0", "5", "1,200", "8.0"]), known).tolist()
    ['17', '5.0', '1200', '8.0']
    """
    numbers = pd.Series(ids.unique(), dtype=str)
    numbers = numbers[numbers.str.fullmatch(rf"-?\d+|{FLOAT_ID}|{GROUPED_ID}")]
    unknown = numbers[~is_known(numbers)]
    plain = unknown.str.replace(r"\.00?$|[^\d-]", "", regex=True)
    others = plain.mask(plain == unknown, unknown + ".0")
    spellings = others.set_axis(unknown)[is_known(others)]
    return ids.map(spellings).fillna(ids).astype(str) if len(spellings) else ids


def count_spelt_twice(ids: pd.Series) -> int:
    """Return how many ids of a column occur both as `17` and as `17.0`."""
    floats = ids[ids.str.endswith(".0")].drop_duplicates()
    return int(floats.str.removesuffix(".0").isin(ids.unique()).sum()) if len(floats) else 0
