"""The optional table of items: ids, titles, descriptions and attributes."""

import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from hypersar.data.catalogue import TEXT_COLUMNS, Catalogue, warn_of_untitled
from hypersar.data.ids import as_texts
from hypersar.data.items import Items
from hypersar.data.readers.attributes import Attribute, as_prose, is_nested
from hypersar.data.readers.columns import find_roles, keyed, later_names, no_column
from hypersar.data.readers.cuts import refuse_cut_catalogue
from hypersar.data.readers.frames import Source, Table
from hypersar.data.readers.header import column_key
from hypersar.data.readers.numbers import BOTH_MARKS, shown_marks
from hypersar.data.readers.variants import merge_variants
from hypersar.data.reading import UNKNOWN_LAYOUT, Layout
from hypersar.util.settings import DataSettings

logger = logging.getLogger(__name__)
ITEM_ROLES = ("item", *TEXT_COLUMNS)
WORD_BREAK = re.compile(r"[\s_-]")


def read_catalogue(
    source: Source,
    settings: DataSettings,
    owed: Collection[str] = (),
    earlier: Layout = UNKNOWN_LAYOUT,
    held: Catalogue | None = None,
) -> Items:
    """Read a table of items.

    Args:
        source: A file, or a table in memory.
        settings: How to read it.
        owed: The roles whose names the user gave and the log lacks, so that they must be here.
        earlier: The layout of a fitted model's own catalogue.
        held: That catalogue, whose kinds and units this table must have too.
    """
    table = Table(source, settings.item_format, "data.item_format")
    with table.naming_lines():
        frame, layout = _read(table, settings, owed, earlier)
        attributes = _attributes(frame, settings, held or Catalogue())
        numbers = [one for one in attributes if one.kind == "number"]
        mark = settings.item_format.decimal or _decimal_mark(numbers, earlier)
        typed = {one.name: one.typed(mark) for one in attributes}
    items = items_table(frame, settings.nulls, typed)
    if repeats := len(frame) - len(items.table):
        # Later files have variants every night, and a warning would only be noise.
        logger.log(
            logging.WARNING if held is None else logging.INFO,
            "%d rows of the catalogue repeat an item (first: %r), and are read as its variants.",
            repeats,
            frame["item"][frame["item"].duplicated()].iloc[0],
        )
    # In a later file, a blank title may leave the one that is held.
    if "title" in frame and held is None:
        warn_of_untitled(items.table.filter(items.table["title"].is_null()))
    layout = earlier.completed_by(replace(layout, decimal=None if mark == BOTH_MARKS else mark))
    return replace(items, units={one.name: one.unit for one in numbers if one.unit}, layout=layout)


def items_table(
    frame: pd.DataFrame, nulls: Collection[str] = (), typed: Mapping[str, pa.Array] | None = None
) -> Items:
    """Join a frame's `item`, which is text already, its prose, and its `typed` attributes."""
    columns = {"item": pa.array(frame["item"].to_numpy(object), pa.string())}
    columns |= {name: as_prose(frame[name], nulls) for name in TEXT_COLUMNS if name in frame}
    return merge_variants(pa.table({**columns, **(typed or {})}))


def _read(
    table: Table, settings: DataSettings, owed: Collection[str], earlier: Layout
) -> tuple[pd.DataFrame, Layout]:
    """Return the rows that have an item, with our names for the columns that have roles."""
    names = later_names(settings.columns.of(ITEM_ROLES), earlier)
    if settings.item_columns.item and not earlier.roles:
        names["item"] = [settings.item_columns.item]
    expected = [name for choices in names.values() for name in choices]
    frame = pd.concat([keyed(chunk, table) for chunk in table.chunks(expected)], ignore_index=True)
    layout = Layout(found := find_roles(frame.columns, names), list(frame.columns))
    if "item" not in found:
        raise no_column(table, frame.columns, names["item"][0], "data.item_columns.item")
    for role in owed:
        if column_key(name := getattr(settings.columns, role)) not in frame:
            raise no_column(table, frame.columns, name, f"data.columns.{role}")
    refuse_cut_catalogue(table, frame.iloc[:, -1])
    others = frame.drop(columns=[*found.values(), *ITEM_ROLES], errors="ignore")
    frame = others.assign(**{role: frame[key] for role, key in found.items()})
    ids = as_texts(frame["item"])
    lacking = ids.isin(["", *settings.nulls])
    if count := sum(any(map(_is_filled, row)) for row in frame[lacking].to_numpy()):
        logger.warning("Dropped %d rows of the catalogue that have no item.", count)
    return frame.assign(item=ids)[~lacking & (ids.str.casefold() != found["item"])], layout


def _attributes(
    frame: pd.DataFrame, settings: DataSettings, catalogue: Catalogue
) -> list[Attribute]:
    kinds, units = catalogue.attributes, catalogue.units
    lists, attributes = set(map(column_key, settings.lists or ())), []
    # "In Stock" is the model's "in_stock", and no new attribute beside a stale one.
    held = {WORD_BREAK.sub("", name): name for name in kinds if name not in frame}
    for key, cells in frame.drop(columns=list(ITEM_ROLES), errors="ignore").items():
        name = held.pop(WORD_BREAK.sub("", key), key)
        if is_nested(cells):
            logger.warning("The catalogue's column %r holds nested records, and is not used.", name)
        else:
            attributes.append(
                Attribute(
                    name, cells, settings.nulls, kinds.get(name), units.get(name, ""), name in lists
                )
            )
    if settings.lists is None and (tags := [one.name for one in attributes if one.looks_like_tags]):
        logger.warning(
            "Each cell of %s is read as one value. If commas part its values, fit with "
            "'data.lists=[%s]'; if not, with 'data.lists=[]'.",
            ", ".join(map(repr, tags)),
            ",".join(tags),
        )
    return attributes


def _decimal_mark(numbers: list[Attribute], earlier: Layout) -> str | None:
    """Return the decimal mark that this file and the earlier ones show."""
    marks = shown_marks(one.amounts.numerals for one in numbers) | {earlier.decimal}
    marks.discard(None)
    return BOTH_MARKS if len(marks) > 1 else next(iter(marks), None)


def _is_filled(cell: object) -> bool:
    return isinstance(cell, str) and bool(cell.strip())
