"""A user's own log, from a file or a frame."""

import pandas as pd
import pyarrow as pa

from hypersar.data.dataset import Dataset
from hypersar.data.log import Log
from hypersar.data.readers.items import read_catalogue
from hypersar.data.readers.rows import Rows, read_rows
from hypersar.data.split import names_parts, split_log
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings


def load(settings: DataSettings) -> Dataset:
    rows = read_rows(settings.required_path(), settings)
    return from_rows(rows, read_catalogue(settings.items, settings), settings)


def from_frame(
    frame: pd.DataFrame | None, items: pd.DataFrame | None, settings: DataSettings
) -> Dataset:
    """With no `frame`, the data set is its catalogue alone."""
    catalogue = read_catalogue(settings.items if items is None else items, settings)
    if frame is not None:
        return from_rows(read_rows(frame, settings), catalogue, settings)
    if catalogue is None or not len(catalogue):
        raise HypersarError("There is nothing to fit on. Give a log, items, or both.")
    log = Log.from_frame(pd.DataFrame(columns=["user", "item", "query"], dtype=str), catalogue)
    return Dataset(log, *split_log(log, "auto", settings.seed))


def from_rows(rows: Rows, catalogue: pa.Table | None, settings: DataSettings) -> Dataset:
    if rows.frame.empty:
        raise HypersarError(
            " ".join([*rows.notes, *rows.warnings, "No rows are left to train on."])
        )
    log = Log.from_frame(rows.frame, catalogue, rows.dated)
    log = log.with_missing_titles(rows.titles())
    column = rows.frame.get("split")
    if column is not None and settings.split == "auto" and not names_parts(column):
        rows.warnings.append("The split column is not used: it is not all train, valid or test.")
    part, split = split_log(log, settings.split, settings.seed, column)
    return Dataset(log, part, split, False, rows.rejected, rows.notes, rows.warnings)
