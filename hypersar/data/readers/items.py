"""The optional table of items: ids, titles, descriptions and attributes."""

import logging
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa

from hypersar.data.catalogue import TEXT_COLUMNS
from hypersar.data.ids import as_texts
from hypersar.data.readers.attributes import as_attribute, as_prose
from hypersar.data.readers.columns import find_roles, keyed, no_column
from hypersar.data.readers.frames import Table
from hypersar.data.readers.header import column_key
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

logger = logging.getLogger(__name__)
ITEM_ROLES = ("item", *TEXT_COLUMNS)


def read_catalogue(
    source: Path | str | pd.DataFrame | None, settings: DataSettings, owed: Collection[str] = ()
) -> pa.Table | None:
    """Return `item`, each once, and the other columns in the types that a `Catalogue` holds.

    The `owed` roles have names that the user gave and the log lacks, so these must be here.
    """
    if source is None:
        return None
    table = Table(source, settings.item_format, "data.item_format")
    names = {role: [name, role] for role, name in settings.columns.of(ITEM_ROLES).items() if name}
    if settings.item_columns.item:
        names["item"] = [settings.item_columns.item]
    expected = [name for choices in names.values() for name in choices]
    frame = pd.concat([keyed(chunk, table) for chunk in table.chunks(expected)], ignore_index=True)
    found = find_roles(frame.columns, names)
    if "item" not in found:
        raise no_column(table, frame.columns, names["item"][0], "data.item_columns.item")
    for role in owed:
        if column_key(name := getattr(settings.columns, role)) not in frame:
            raise no_column(table, frame.columns, name, f"data.columns.{role}")
    others = frame.drop(columns=[*found.values(), *ITEM_ROLES], errors="ignore")
    frame = others.assign(**{role: frame[key] for role, key in found.items()})
    frame = frame[[key for key in (*ITEM_ROLES, *others) if key in frame]]
    ids = as_texts(frame["item"])
    lacking = ids.isin(["", *settings.nulls])
    if count := sum(any(map(_is_filled, row)) for row in frame[lacking].to_numpy()):
        logger.warning("Dropped %d rows of the catalogue that have no item.", count)
    kept = ~lacking & (ids.str.casefold() != found["item"])
    items = items_table(frame.assign(item=ids)[kept], settings.nulls)
    if "title" in found and len(bare := items["item"].filter(items["title"].is_null())):
        # A row of totals, or a note under the table, shows up here.
        logger.warning(
            "%d items of the catalogue have no title (last: %r).", len(bare), str(bare[-1])
        )
    return items


def items_table(frame: pd.DataFrame, nulls: Collection[str] = ()) -> pa.Table:
    """Type the columns of a frame whose `item` is text already."""
    frame = frame.reset_index(drop=True)
    columns = {"item": pa.array(frame["item"].to_numpy(object), pa.string())}
    for name, cells in frame.drop(columns="item").items():
        typed = as_prose(cells, nulls) if name in TEXT_COLUMNS else as_attribute(name, cells, nulls)
        if typed is not None:
            columns[name] = typed
    table = pa.table(columns)
    return table if frame["item"].is_unique else _each_once(table)


def _each_once(table: pa.Table) -> pa.Table:
    """Keep an item's first row that has a title, or else its first."""
    rows = table.select([name for name in ("item", "title") if name in table.column_names])
    rows = rows.to_pandas().reindex(columns=["item", "title"])
    titled = rows.dropna().drop_duplicates()["item"]
    if (twice := titled.duplicated()).any():
        raise HypersarError(f"The catalogue gives {titled[twice].iloc[0]!r} more than one title.")
    kept = rows.sort_values("title", kind="stable").drop_duplicates("item").index.sort_values()
    repeated = rows["item"].drop(kept)
    logger.warning(
        "%d rows of the catalogue repeat an item (first: %r), and are not used.",
        len(repeated),
        repeated.iloc[0],
    )
    return table.take(kept.to_numpy())


def _is_filled(cell: object) -> bool:
    return isinstance(cell, str) and bool(cell.strip())
