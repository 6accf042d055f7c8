"""A user's own rows, cleaned and typed, with a word on each kind that is dropped or altered."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from hypersar.data.dataset import no_rejections
from hypersar.data.readers.columns import find_roles, no_column, read_columns
from hypersar.data.readers.frames import Table
from hypersar.data.readers.header import column_key
from hypersar.data.readers.items import ITEM_ROLES, items_table
from hypersar.data.readers.numbers import parse_ratings, parse_weights
from hypersar.data.readers.times import parse_times
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

ROLES = ("user", "item", "query", "time", "rating", "title", "weight", "split")


@dataclass
class Rows:
    """`frame` has text `user`, `item` and `query`, and numeric `time` and `weight` if given.

    Times are seconds if `dated`. `rejected` has the rows rated too low, as in a `Dataset`.
    `owed` has the roles whose given names are not in the log, but may be in a catalogue.
    """

    frame: pd.DataFrame
    dated: bool = False
    rejected: pd.DataFrame = field(default_factory=no_rejections)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    owed: list[str] = field(default_factory=list)

    @classmethod
    def empty(cls) -> "Rows":
        return cls(pd.DataFrame(columns=["user", "item", "query"], dtype=str))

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


def read_rows(
    source: Path | str | pd.DataFrame, settings: DataSettings, needed: tuple[str, ...] = ("item",)
) -> Rows:
    """Read a log, which must have the `needed` roles."""
    rows = _read(Table(source, settings.format, "data.format"), settings, needed)
    _blank_nulls(rows, settings.nulls)
    rows.drop((rows.frame == "").all(axis=1), "that are empty")
    if not settings.anonymous:
        rows.drop(rows.frame["user"] == "", "with no user")
    rows.drop(rows.frame["item"] == "", "with no item")
    is_header = (rows.frame["item"].str.lower() == column_key(settings.columns.item)) & (
        rows.frame["user"].str.lower().isin(["", column_key(settings.columns.user)])
    )
    rows.drop(is_header, "that repeat the header")
    if settings.min_rating is not None and "rating" in rows.frame:
        unrated = (rows.frame["rating"] == "") & (rows.frame["query"] == "")
        rows.drop(unrated, "with no rating and no query")
    if "time" in rows.frame:
        times, rows.dated = parse_times(rows.frame["time"], settings.time_format)
        rows.frame = rows.frame.assign(time=times)
        if len(times) and not rows.dated:
            rows.notes.append("The times are plain numbers, not dates: they give only an order.")
    if "weight" in rows.frame:
        rows.frame = rows.frame.assign(weight=parse_weights(rows.frame["weight"]))
    if "title" in rows.frame:
        _drop_headlines(rows)
    _drop_low_ratings(rows, settings.min_rating)
    return rows


def _read(table: Table, settings: DataSettings, needed: tuple[str, ...]) -> Rows:
    given = settings.columns.of(tuple(dict.fromkeys([*ROLES, *needed])))
    names = {role: [name] for role, name in given.items() if name}
    # The name of the ids may be the catalogue's alone.
    names["item"].append("item")
    texts, keys, trimmed = read_columns(table, names)
    found = find_roles(keys, names)
    # A name that the user typed must exist even if the column is optional.
    typed = [role for role in settings.columns.renamed(ROLES) if role not in ITEM_ROLES]
    for role in (*needed, *typed):
        if role not in found:
            raise no_column(table, keys, given[role] or role, f"data.columns.{role}")
    rows = Rows(texts.assign(**{role: "" for role in ("user", "query") if role not in found}))
    rows.frame = rows.frame.astype(str)
    for role in settings.columns.renamed(ITEM_ROLES):
        if column_key(getattr(settings.columns, role)) != found.get(role):
            rows.owed.append(role)
    rows.notes.append(f"Read {len(texts):,} rows with the columns {', '.join(texts.columns)}.")
    if unused := [key for key in keys if key not in found.values()]:
        rows.notes.append(f"Columns not used: {', '.join(unused)}.")
    if "user" not in found:
        rows.warnings.append(
            "The log has no column 'user', so every row is anonymous and nothing is personalised. "
            f"Its columns are: {', '.join(keys)}. If one holds users, set data.columns.user."
        )
    if trimmed:
        rows.warnings.append(f"Trimmed spaces around {trimmed:,} ids.")
    return rows


def _blank_nulls(rows: Rows, nulls: list[str]) -> None:
    for role in rows.frame:
        if (is_null := rows.frame[role].isin(nulls)).any():
            word = rows.frame[role][is_null].iloc[0]
            rows.frame[role] = rows.frame[role].mask(is_null, "")
            rows.warnings.append(
                f"Read {is_null.sum():,} {role} cells such as {word} as blank (see data.nulls)."
            )


def _drop_headlines(rows: Rows) -> None:
    """A title that changes from row to row is the row's, like a review's, and not the item's."""
    titles = rows.frame[rows.frame["title"] != ""].groupby("item")["title"]
    varies = titles.nunique()[titles.size() > 1] > 1
    if varies.sum() > max(1, len(varies) / 2):
        rows.frame = rows.frame.drop(columns="title")
        rows.warnings.append("The title column is not used: it differs among an item's rows.")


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
    low = parse_ratings(rows.frame["rating"]) < least
    rejected = rows.frame[low & (rows.frame["user"] != "")]
    rows.rejected = rejected[["user", "item"]].assign(time=rejected.get("time", np.nan))
    rows.drop(low, f"rated under {least:g}")
