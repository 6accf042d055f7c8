"""A user's own rows, cleaned and typed, with a word on each kind that is dropped or altered."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from hypersar.data.dataset import no_rejections
from hypersar.data.readers.delimited import column_key
from hypersar.data.readers.frames import read_table, select_columns
from hypersar.data.readers.items import items_table
from hypersar.data.readers.values import parse_ratings, parse_times, parse_weights
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

ROLES = ("user", "item", "query", "time", "rating", "title", "weight", "split")
REQUIRED = ("item",)


@dataclass
class Rows:
    """`frame` has text `user`, `item` and `query`, and numeric `time` and `weight` if given.

    Times are seconds if `dated`. `rejected` has the rows rated too low, as in a `Dataset`.
    """

    frame: pd.DataFrame
    dated: bool = False
    rejected: pd.DataFrame = field(default_factory=no_rejections)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def drop(self, dropped: pd.Series, reason: str) -> None:
        if dropped.any():
            first = dropped.idxmax() + 1
            self.warnings.append(
                f"Dropped {dropped.sum():,} rows {reason} (first: data row {first})."
            )
            self.frame = self.frame[~dropped]

    def titles(self) -> pa.Table | None:
        """Return the titles that the rows themselves give."""
        if "title" not in self.frame:
            return None
        titled = self.frame.loc[self.frame["title"] != "", ["item", "title"]]
        return items_table(titled.drop_duplicates("item"))


def read_rows(source: Path | pd.DataFrame, settings: DataSettings) -> Rows:
    columns = settings.columns.of(ROLES)
    if isinstance(source, pd.DataFrame):
        return clean_rows(*select_columns(source, columns, REQUIRED, "The frame"), settings)
    return clean_rows(*read_table(source, columns, REQUIRED), settings)


def clean_rows(texts: pd.DataFrame, unused: list[str], settings: DataSettings) -> Rows:
    notes = [f"Read {len(texts):,} rows with the columns {', '.join(texts.columns)}."]
    notes += [f"Columns not used: {', '.join(unused)}."] if unused else []
    texts = texts.assign(**{role: "" for role in ("user", "query") if role not in texts})
    rows = Rows(texts.apply(lambda column: column.str.strip()), notes=notes)
    if padded := (rows.frame[["user", "item"]] != texts[["user", "item"]]).any(axis=1).sum():
        rows.warnings.append(f"Trimmed spaces around the ids of {padded:,} rows.")
    rows.drop((rows.frame == "").all(axis=1), "that are empty")
    if not settings.anonymous:
        rows.drop(rows.frame["user"] == "", "with no user")
    rows.drop(rows.frame["item"] == "", "with no item")
    is_header = (rows.frame["item"].str.lower() == column_key(settings.columns.item)) & (
        rows.frame["user"].str.lower().isin(["", column_key(settings.columns.user)])
    )
    rows.drop(is_header, "that repeat the header")
    if "time" in rows.frame:
        times, rows.dated = parse_times(rows.frame["time"], settings.time_format)
        rows.frame = rows.frame.assign(time=times)
    if "weight" in rows.frame:
        rows.frame = rows.frame.assign(weight=parse_weights(rows.frame["weight"]))
    _drop_low_ratings(rows, settings.min_rating)
    return rows


def _drop_low_ratings(rows: Rows, least: float | None) -> None:
    if least is None:
        if "rating" in rows.frame:
            rows.notes.append(
                "Every row counts as a like. Set data.min_rating to drop low ratings."
            )
        return
    if "rating" not in rows.frame:
        raise HypersarError(
            "data.min_rating is set, but there is no rating column. "
            "Set data.columns.rating, or data.min_rating=null."
        )
    ratings = parse_ratings(rows.frame["rating"])
    unrated = ratings.isna() & (rows.frame["query"] == "")
    rows.drop(unrated, "with no rating and no query")
    low = ratings[~unrated] < least
    rejected = rows.frame[low & (rows.frame["user"] != "")]
    rows.rejected = rejected[["user", "item"]].assign(time=rejected.get("time", np.nan))
    rows.drop(low, f"rated under {least:g}")
