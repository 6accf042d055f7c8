"""The columns of a table that have roles, as text and under our names for them."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from hypersar.data.ids import as_id, as_texts, spell
from hypersar.data.readers.frames import Table
from hypersar.data.readers.header import column_key
from hypersar.data.readers.numbers import spell_number
from hypersar.data.reading import Layout
from hypersar.util.errors import HypersarError

ID_ROLES, NUMBER_ROLES = ("user", "item", "session"), ("weight", "rating")
SPELLERS = dict.fromkeys(ID_ROLES, as_id) | dict.fromkeys(NUMBER_ROLES, spell_number)
# For each role, the names that its column may have, best first.
Names = Mapping[str, Sequence[str]]


def read_columns(table: Table, names: Names) -> tuple[pd.DataFrame, list[str], int]:
    """Return the roles found, every column's name, and how many ids had spaces around them."""
    expected = [column_key(name) for choices in names.values() for name in choices]
    chunks, keys, trimmed = [], {}, 0
    for raw in table.chunks(expected):
        raw = keyed(raw, table, expected)
        keys.update(dict.fromkeys(raw.columns))
        texts = {}
        for role, key in find_roles(raw.columns, names).items():
            texts[role] = as_texts(raw[key], SPELLERS.get(role, spell))
            trimmed += _count_padded(raw[key]) if role in ID_ROLES else 0
        chunks.append(pd.DataFrame(texts, index=raw.index))
    # JSON Lines may bring a key only in a later chunk.
    return pd.concat(chunks, ignore_index=True).fillna(""), list(keys), trimmed


def _count_padded(ids: pd.Series) -> int:
    distinct = np.asarray(ids.dropna().unique(), dtype=object)
    padded = [name for name in distinct if isinstance(name, str) and name != name.strip()]
    return int(ids.isin(padded).sum()) if padded else 0


def keyed(frame: pd.DataFrame, table: Table, used: Collection[str] | None = None) -> pd.DataFrame:
    """Spell column names one way, and drop nameless columns. The `used` ones must be distinct."""
    keys = pd.Index([column_key(name) for name in frame.columns], dtype=object)
    for key in keys[keys.duplicated() & (keys != "")]:
        if used is None or key in used:
            raise HypersarError(f"{table} has more than one column named {key!r}. Rename one.")
    return frame.set_axis(keys, axis=1).loc[:, keys != ""].reset_index(drop=True)


def later_names(given: Mapping[str, str | None], earlier: Layout) -> dict[str, list[str]]:
    """Name each role as the earlier table did, or as the user did, or in the usual way.

    A column that the earlier table had for something else never stands in.
    """
    names = {}
    for role, name in given.items():
        own = earlier.roles.get(role)
        others = {*earlier.columns, *earlier.roles.values()} - {own}
        choices = dict.fromkeys(map(column_key, filter(None, [own, name, name and role])))
        names[role] = [key for key in choices if key not in others]
    return names


def find_roles(keys: Collection[str], names: Names) -> dict[str, str]:
    found = {role: [k for k in map(column_key, names[role]) if k in keys] for role in names}
    return {role: present[0] for role, present in found.items() if present}


def no_column(table: Table, keys: Collection[str], name: str, setting: str) -> HypersarError:
    return HypersarError(
        f"{table} has no column {name!r}. Its columns are: {', '.join(keys) or 'none'}. "
        f"Rename one{f', or set {setting}' if setting else ''}.{table.header_advice()}"
    )
