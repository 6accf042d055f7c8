"""A user's own log, from a file or a frame."""

from dataclasses import replace

import pandas as pd

from hypersar.data.catalogue import TEXT_COLUMNS
from hypersar.data.dataset import Dataset
from hypersar.data.events import event_names
from hypersar.data.ids import Ids
from hypersar.data.influence import describe_bounds
from hypersar.data.items import Items
from hypersar.data.log import Log
from hypersar.data.readers.frames import Source
from hypersar.data.readers.items import read_catalogue
from hypersar.data.readers.rows import ROLES, Rows, read_rows
from hypersar.data.readers.targets import describe_types, target_types
from hypersar.data.reading import Reading
from hypersar.data.split import names_parts, split_log
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

# Whether a catalogue is whole shows in this latest share of the log, as older items may have gone.
RECENT_SHARE = 0.1
CATALOGUE_OPTIONS = ("items", "item_columns", "item_format", "nulls", "lists")
OPTIONS = (
    *("path", "format", "min_rating", "time_format", "anonymous", "exact_ids"),
    *("target", "negative", "neutral"),
    *CATALOGUE_OPTIONS,
    *(f"columns.{role}" for role in (*ROLES, "description")),
)


def load(settings: DataSettings) -> Dataset:
    return from_frame(settings.required_path(), None, settings)


def from_frame(frame: Source | None, items: Source | None, settings: DataSettings) -> Dataset:
    """With no `frame`, the data set is its catalogue alone."""
    settings.refuse_others(OPTIONS)
    items = settings.items if items is None else items
    if frame is not None:
        rows = read_rows(frame, settings)
        read = None if items is None else read_catalogue(items, settings, rows.owed)
        return from_rows(rows, read, settings)
    owed = settings.columns.renamed(TEXT_COLUMNS)
    read = None if items is None else read_catalogue(items, settings, owed)
    if read is None or not len(read.table):
        raise HypersarError("There is nothing to fit on. Give a log, items, or both.")
    log = Log.from_frame(Rows.empty().frame, read, target=event_names(settings.target))
    reading = Reading(settings).with_catalogue(read.layout, read.names)
    parts = split_log(log, replace(settings, split="auto"))
    return Dataset(log, *parts, warnings=untitled(log), reading=reading)


def from_rows(rows: Rows, catalogue: Items | None, settings: DataSettings) -> Dataset:
    if rows.frame.empty:
        raise HypersarError(
            " ".join([*rows.notes, *rows.warnings, "No rows are left to train on."])
        )
    if catalogue is not None and not settings.exact_ids:
        rows = rows.respelt(item=catalogue.ids.has)
    log = Log.from_frame(rows.frame, catalogue, rows.dated, target_types(rows, settings))
    log = log.with_missing_titles(rows.titles())
    discontinued, reading = [], Reading(settings, rows.layout)
    if catalogue is not None:
        discontinued = _discontinued(rows, catalogue.ids)
        reading = reading.with_catalogue(catalogue.layout, catalogue.names)
        rows.warnings += untitled(log)
    elif rows.owed:
        raise HypersarError(
            f"The log has no column {getattr(settings.columns, rows.owed[0])!r} to use as the "
            f"{rows.owed[0]}, and there is no catalogue. Correct data.columns.{rows.owed[0]}, or "
            "give data.items."
        )
    column = rows.frame.get("split")
    if column is not None and settings.split == "auto" and not names_parts(column):
        rows.warnings.append("The split column is not used: it is not all train, valid or test.")
    return Dataset(
        log,
        *split_log(log, settings, column),
        rejected=rows.rejected,
        sign_ins=rows.sign_ins,
        notes=rows.notes + describe_types(log, rows.negative),
        warnings=rows.warnings + describe_bounds(log),
        reading=reading,
        discontinued=discontinued,
    )


def _discontinued(rows: Rows, listed: Ids) -> list[str]:
    """Return the log's items that the catalogue lacks, or none if it covers only part of the log.

    It warns which of the two it found. A partial catalogue lists at most half of the recent items.
    """
    items = pd.Series(rows.frame["item"].unique(), dtype=str)
    if not len(absent := items[~listed.has(items)]):
        return []
    recent = rows.frame
    if "time" in recent:
        recent = recent[recent["time"] >= recent["time"].quantile(1 - RECENT_SHARE)]
    if listed.has(recent["item"].drop_duplicates()).mean() > 0.5:
        rows.warnings.append(
            f"{len(absent):,} of the log's {len(items):,} items are not in the catalogue (such as "
            f"{absent.iloc[0]!r}). Their rows count, but the model will not show them."
        )
        return absent.tolist()
    rows.warnings.append(f"{describe_mismatch(items, listed)} Unlisted items are shown too.")
    return []


def describe_mismatch(items: pd.Series, listed: Ids) -> str:
    """Say how few of the log's distinct items the catalogue has, with an id from each."""
    absent = items[~listed.has(items)]
    extent = f"only {len(items) - len(absent):,} of the log's {len(items):,} ids"
    return (
        f"The log and the catalogue share {'no id' if len(absent) == len(items) else extent}. "
        f"The log has {absent.iloc[0]!r}, and the catalogue "
        f"{repr(listed.names[0]) if len(listed) else 'is empty'}. Ids are text: 12 and 012 differ."
    )


def untitled(log: Log) -> list[str]:
    if log.catalogue.columns.keys() & set(TEXT_COLUMNS) or not log.catalogue.columns:
        return []
    return [
        "The catalogue has no titles to search. If one of its columns holds them "
        f"({', '.join(log.catalogue.columns)}), set data.columns.title."
    ]
