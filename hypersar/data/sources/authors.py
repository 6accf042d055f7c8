"""A ready-made split in the HyperSaR authors' file format."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from hypersar.data.dataset import Dataset
from hypersar.data.items import Items
from hypersar.data.log import Log
from hypersar.data.readers.columns import no_column, read_columns
from hypersar.data.readers.frames import Table
from hypersar.data.readers.items import ITEM_ROLES, read_catalogue
from hypersar.data.readers.published import read_published
from hypersar.data.reading import Reading
from hypersar.data.sources.table import CATALOGUE_OPTIONS, describe_mismatch
from hypersar.data.split import PARTS
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

OPTIONS = ("path", *CATALOGUE_OPTIONS, *(f"columns.{role}" for role in ITEM_ROLES))
COLUMNS = {"user": ["user_id"], "item": ["item_id"], "query": ["query"]}
NO_QUERY = "-"


def load(settings: DataSettings) -> Dataset:
    folder = settings.required_path()
    parts = [_read(Table(folder / f"{part}.txt")).assign(part=part) for part in PARTS]
    rows = pd.concat(parts, ignore_index=True)
    rows = rows[(rows["user"] + rows["item"] + rows["query"]).str.strip() != ""]
    rows["query"] = rows["query"].replace(NO_QUERY, "")
    user_count, item_count = _sizes(folder / "data_size.txt")
    users, items = _raw_ids(folder, "user", user_count), _raw_ids(folder, "item", item_count)
    for column, raw in (("user", users), ("item", items)):
        named = rows[column].str.strip().map(raw)
        if named.isna().any():
            raise HypersarError(
                f"{folder} has the {column}_id {rows[column][named.isna()].iloc[0]!r}, which is "
                f"not one of the {len(raw)} that data_size.txt and {column}_dict.txt allow."
            )
        rows[column] = named
    log = Log.from_frame(rows, Items(pa.table({"item": items.to_numpy(object)})))
    reading, warnings = Reading(settings), []
    if settings.items is not None:
        read = read_catalogue(settings.items, settings, settings.columns.renamed(ITEM_ROLES))
        # The split fixes which items there are.
        is_listed = log.items.has(read.names)
        log, reading = (
            log.extended(rows[:0], read.filter(is_listed)),
            Reading(settings, catalogue=read.layout),
        )
        if is_listed.sum() < len(items) / 2:
            warnings.append(describe_mismatch(items, read.ids))
    dataset = Dataset.of_published(log, settings, "column", rows["part"])
    return replace(dataset, warnings=warnings, reading=reading)


def _read(table: Table) -> pd.DataFrame:
    rows, keys, _ = read_columns(table, COLUMNS)
    for role, (name,) in COLUMNS.items():
        if role not in rows:
            raise no_column(table, keys, name, "")
    return rows


def _sizes(path: Path) -> tuple[int, int]:
    try:
        users, items = map(int, path.read_text(encoding="utf-8-sig").split())
    except (OSError, ValueError) as error:
        raise HypersarError(f"{path} must hold the numbers of users and items: {error}") from error
    return users, items


def _raw_ids(folder: Path, kind: str, count: int) -> pd.Series:
    """Return raw ids, indexed by the numbers as the files spell them."""
    path = folder / f"{kind}_dict.txt"
    if not path.exists():
        numbers = np.arange(count).astype(str)
        return pd.Series(numbers, index=numbers, dtype=str)
    columns = {"raw": "str", "number": "str"}
    pairs = read_published(path, columns, sep="\t", names=list(columns), quoting=csv.QUOTE_NONE)
    if len(pairs) != count or not (pairs["raw"].is_unique and pairs["number"].is_unique):
        raise HypersarError(f"{path} must list {count} distinct ids, as data_size.txt says.")
    return pairs.set_index("number")["raw"]
