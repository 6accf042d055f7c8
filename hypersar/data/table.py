"""A user's own log: one table with user, item, and optionally query, time, rating and title."""

import pandas as pd

from hypersar.data.catalogue import read_catalogue
from hypersar.data.delimited import column_key
from hypersar.data.log import Dataset, Log
from hypersar.data.split import split_by_pair, split_by_time
from hypersar.data.tables import read_table, select_columns
from hypersar.data.values import parse_ratings, parse_times
from hypersar.errors import HypersarError
from hypersar.settings import DataSettings

ROLES = ("user", "item", "query", "time", "rating", "title")
REQUIRED = ("user", "item")


def load(settings: DataSettings) -> Dataset:
    rows, unused = read_table(settings.required_path(), settings.columns.of(ROLES), REQUIRED)
    return from_rows(rows, unused, read_catalogue(settings.items, settings.columns), settings)


def from_frame(frame: pd.DataFrame, items: pd.DataFrame | None, settings: DataSettings) -> Dataset:
    rows, unused = select_columns(frame, settings.columns.of(ROLES), REQUIRED, "The frame")
    catalogue = read_catalogue(settings.items if items is None else items, settings.columns)
    return from_rows(rows, unused, catalogue, settings)


def from_rows(
    rows: pd.DataFrame, unused: list[str], catalogue: pd.DataFrame, settings: DataSettings
) -> Dataset:
    """Clean and split text columns, noting every row that is dropped or altered."""
    notes = [f"Read {len(rows):,} rows with the columns {', '.join(rows.columns)}."]
    if unused:
        notes.append(f"Columns not used: {', '.join(unused)}.")
    rows = _usable_rows(rows, settings, notes)
    if rows.empty:
        raise HypersarError(" ".join([*notes, "No rows are left to train on."]))
    if "query" not in rows:
        rows["query"] = ""
    if "title" in rows:
        titled = rows.loc[rows["title"] != "", ["item", "title"]]
        catalogue = pd.concat([catalogue, titled]).drop_duplicates("item")
    log = Log.from_frame(rows, catalogue)
    if "time" in rows:
        part = split_by_time(log, parse_times(rows["time"], settings.time_format))
    else:
        part = split_by_pair(log, settings.seed)
    notes.append(f"Split by {'time' if 'time' in rows else '(user, item) pair'}.")
    return Dataset(log, part, repeats=True, notes=notes)


def _usable_rows(rows: pd.DataFrame, settings: DataSettings, notes: list[str]) -> pd.DataFrame:
    def without(rows: pd.DataFrame, dropped: pd.Series, reason: str) -> pd.DataFrame:
        if dropped.any():
            first = dropped.idxmax() + 1
            notes.append(f"Dropped {dropped.sum():,} rows {reason} (first: data row {first}).")
        return rows[~dropped]

    trimmed = rows.apply(lambda column: column.str.strip())
    if padded := (trimmed[list(REQUIRED)] != rows[list(REQUIRED)]).any(axis=1).sum():
        notes.append(f"Trimmed spaces around the ids of {padded:,} rows.")
    rows = without(trimmed, (trimmed == "").all(axis=1), "that are empty")
    for role in REQUIRED:
        rows = without(rows, rows[role] == "", f"with no {role}")
    is_header = (rows["user"].str.lower() == column_key(settings.columns.user)) & (
        rows["item"].str.lower() == column_key(settings.columns.item)
    )
    rows = without(rows, is_header, "that repeat the header")
    if settings.min_rating is None:
        if "rating" in rows:
            notes.append("Every row counts as a like. Set data.min_rating to drop low ratings.")
    elif "rating" not in rows:
        raise HypersarError(
            "data.min_rating is set, but there is no rating column. "
            "Set data.columns.rating, or data.min_rating=null."
        )
    else:
        ratings = parse_ratings(rows["rating"])
        unrated = ratings.isna() & (rows.get("query", "") == "")
        rows = without(rows, unrated, "with no rating and no query")
        low = ratings[~unrated] < settings.min_rating
        rows = without(rows, low, f"rated under {settings.min_rating:g}")
    return rows
