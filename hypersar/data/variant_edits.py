"""Apply the rows of an `items` patch to items that already have variants."""

import logging
import re
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from hypersar.data.variants import Variants
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)
# A number in such a column names a variant, as any text does. A price or a stock level does not.
NAMING = re.compile(r"size|sku|ean|upc|gtin|isbn|code|option|(\b|_)id\b")
Row = dict[str, tuple[Any, ...]]


def edited(held: Variants, given: Variants, ids: np.ndarray) -> Variants:
    """Return the variants of the `given` items after the patch. `held` has all its columns."""
    before, after, shortened = _rows_by_item(held), {}, []
    for item, rows in _rows_by_item(given).items():
        after[item] = _edited(before[item], rows, ids[item])
        shortened += [ids[item]] if len(after[item]) < len(before[item]) else []
    if shortened:
        logger.warning(
            "%d items (first: %r) now have fewer variants, as rows that give all that varies "
            "replace an item's variants.",
            len(shortened),
            shortened[0],
        )
    rows = [row for own in after.values() for row in own]
    return Variants(
        np.array([item for item, own in after.items() for _ in own], np.int64),
        {n: pa.array([row.get(n) for row in rows], one.type) for n, one in held.columns.items()},
    )


def _edited(held: list[Row], rows: list[Row], item: str) -> list[Row]:
    """Return one item's variants after its patch.

    Each row updates the variants that it names, or adds one. The other variants stay, unless the
    rows give every attribute that varies. A single row that names no variant updates them all.
    """
    shared = {n: cell for n, cell in held[0].items() if all(one.get(n) == cell for one in held)}
    varying = [name for name in dict.fromkeys(n for one in held for n in one) if name not in shared]
    given = {name for row in rows for name in row}
    key, is_whole = _key(held, rows, varying), given >= set(varying)
    if len(rows) == 1 and (not key or given == set(key)):
        return [one | rows[0] for one in held]
    if not key and given.isdisjoint(varying) and all(row == rows[0] for row in rows):
        return [one | rows[0] for one in held]
    if not (key or is_whole):
        raise HypersarError(
            f"The patch has several rows for {item!r}, but does not say which variant each is. "
            f"Its variants differ in {', '.join(varying)}: add the columns that identify them."
        )
    named: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for one in held if key else ():
        named[tuple(map(one.get, key))].append(one)
    keys = [tuple(map(row.get, key)) for row in rows]
    kept = [] if is_whole else [one for one in held if tuple(map(one.get, key)) not in keys]
    pairs = zip(rows, keys, strict=True)
    return [one | row for row, own in pairs for one in named.get(own, [shared])] + kept


def _key(held: list[Row], rows: list[Row], varying: list[str]) -> list[str]:
    """Return the attributes by which the rows name variants: few, and the most distinct first."""

    def distinct(*names: str) -> int:
        return len({tuple(map(one.get, names)) for one in held})

    everywhere = [name for name in varying if all(name in row for row in rows)]
    naming = [n for n in everywhere if isinstance(rows[0][n][0], str) or NAMING.search(n)]
    key: list[str] = []
    for name in sorted(naming, key=distinct, reverse=True):
        key += [name] if distinct(*key, name) > distinct(*key) else []
    return key


def _rows_by_item(variants: Variants) -> dict[int, list[Row]]:
    """Return each item's rows, without their blank cells."""
    columns = {name: column.to_pylist() for name, column in variants.columns.items()}
    found = defaultdict(list)
    for row, item in enumerate(variants.item.tolist()):
        found[item].append({name: tuple(own[row]) for name, own in columns.items() if own[row]})
    return found
