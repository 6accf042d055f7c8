"""A user's own rows, cleaned and typed, with a word on each kind that is dropped or altered."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from hypersar.data.dataset import no_rejections
from hypersar.data.events import event_names
from hypersar.data.forgotten import Forgotten
from hypersar.data.readers.columns import (
    NUMBER_ROLES,
    find_roles,
    later_names,
    no_column,
    read_columns,
)
from hypersar.data.readers.cuts import refuse_cut_time
from hypersar.data.readers.frames import Source, Table
from hypersar.data.readers.header import column_key
from hypersar.data.readers.items import ITEM_ROLES, items_table
from hypersar.data.readers.numbers import decimal_mark, parse_ratings, parse_weights
from hypersar.data.readers.times import parse_times
from hypersar.data.reading import UNKNOWN_LAYOUT, Layout
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

ROLES = ("user", "item", "query", "time", "rating", "title", "weight", "split", "event", "session")
# A later table that lacks one of these would give other rows than its maker meant.
MISSED_ROLES = ("user", "query", "weight", "event", "session")


@dataclass
class Rows:
    """`frame` has text `user`, `item` and `query`, and any other columns of `Log.extended`.

    Times are seconds if `dated`. `rejected` is as in a `Dataset`.
    `owed` has the roles whose given names are not in the log, but may be in a catalogue.
    `negative` has the number of rows of each negative event type.
    """

    frame: pd.DataFrame
    dated: bool = False
    layout: Layout = UNKNOWN_LAYOUT
    rejected: pd.DataFrame = field(default_factory=no_rejections)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    owed: list[str] = field(default_factory=list)
    negative: dict[str, int] = field(default_factory=dict)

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

    def reject(self, rejected: pd.Series) -> None:
        """Record that some rows speak against their items. The caller takes them out."""
        named = self.frame[rejected & (self.frame["user"] != "")]
        new = named[["user", "item"]].assign(time=named.get("time", np.nan))
        self.rejected = pd.concat([self.rejected, new]) if len(self.rejected) else new

    def leave_out(self, forgotten: Forgotten) -> None:
        if forgotten.digests:
            self.drop(
                pd.Series(forgotten.covers(self.frame["user"]), self.frame.index),
                "of forgotten people",
            )
            self.rejected = self.rejected[~forgotten.covers(self.rejected["user"])]

    def titles(self) -> pa.Table | None:
        """Return the titles that the rows themselves give."""
        if "title" not in self.frame:
            return None
        titled = self.frame.loc[self.frame["title"] != "", ["item", "title"]]
        return items_table(titled.drop_duplicates("item"))


def read_rows(
    source: Source,
    settings: DataSettings,
    needed: tuple[str, ...] = ("item",),
    earlier: Layout | None = None,
) -> Rows:
    """Read a log, which must have the `needed` roles. Later ones follow the `earlier` layout."""
    table = Table(source, settings.format, "data.format")
    with table.naming_lines():
        rows = _read(table, settings, needed, earlier)
        _drop_unusable(rows, settings)
        _parse(rows, settings, earlier or UNKNOWN_LAYOUT)
    return rows


def _drop_unusable(rows: Rows, settings: DataSettings) -> None:
    _blank_nulls(rows, settings.nulls)
    rows.drop((rows.frame == "").all(axis=1), "that are empty")
    if not settings.anonymous:
        rows.drop(rows.frame["user"] == "", "with no user")
    rows.drop(rows.frame["item"] == "", "with no item")
    names = {role: rows.layout.roles.get(role, "") for role in ("user", "item")}
    is_header = (rows.frame["item"].str.lower() == names["item"]) & (
        rows.frame["user"].str.lower().isin(["", names["user"]])
    )
    rows.drop(is_header, "that repeat the header")
    if settings.min_rating is not None and "rating" in rows.frame:
        unrated = (rows.frame["rating"] == "") & (rows.frame["query"] == "")
        rows.drop(unrated, "with no rating and no query")


def _parse(rows: Rows, settings: DataSettings, earlier: Layout) -> None:
    numerals = (rows.frame[role] for role in NUMBER_ROLES if role in rows.frame)
    mark, style = settings.format.decimal or earlier.decimal or decimal_mark(numerals), None
    if "time" in rows.frame:
        times, rows.dated, style = parse_times(
            rows.frame["time"], settings.time_format, earlier.times
        )
        rows.frame = rows.frame.assign(time=times)
        if len(times) and not rows.dated:
            rows.notes.append("The times are plain numbers, not dates: they give only an order.")
    if "weight" in rows.frame:
        rows.frame = rows.frame.assign(weight=parse_weights(rows.frame["weight"], mark))
    if "title" in rows.frame:
        _drop_headlines(rows)
    _drop_low_ratings(rows, settings.min_rating, mark)
    if "event" in rows.frame:
        _read_events(rows, event_names(settings.negative))
    roles = {role: key for role, key in rows.layout.roles.items() if role in rows.frame}
    rows.layout = earlier.completed_by(replace(rows.layout, roles=roles, decimal=mark, times=style))


def _read(
    table: Table, settings: DataSettings, needed: tuple[str, ...], earlier: Layout | None
) -> Rows:
    given = settings.columns.of(tuple(dict.fromkeys([*ROLES, *needed])))
    names = {role: [name] for role, name in given.items() if name}
    # The name of the ids may be the catalogue's alone.
    names["item"].append("item")
    # A name that the user typed must exist even if the column is optional.
    typed = [role for role in settings.columns.renamed(ROLES) if role not in ITEM_ROLES]
    if earlier is not None:
        names = later_names(given, earlier)
    texts, keys, trimmed = read_columns(table, names)
    if earlier is not None and not keys and not len(texts):
        return Rows.empty()
    found = find_roles(keys, names)
    for role in (*needed, *(typed if earlier is None else ())):
        if role not in found:
            raise no_column(table, keys, given[role] or role, f"data.columns.{role}")
    rows = Rows(texts.assign(**{role: "" for role in ("user", "query") if role not in found}))
    rows.frame, rows.layout = rows.frame.astype(str), Layout(found, keys)
    if earlier is not None:
        expected = {role: column_key(given[role]) for role in typed} | earlier.roles
        _refuse_lost_roles(table, expected, rows.layout, earlier)
    if found.get("time") == keys[-1]:
        refuse_cut_time(table, rows.frame["time"])
    for role in settings.columns.renamed(ITEM_ROLES):
        if column_key(getattr(settings.columns, role)) != found.get(role):
            rows.owed.append(role)
    rows.notes.append(f"Read {len(texts):,} rows with the columns {', '.join(texts.columns)}.")
    if unused := [key for key in keys if key not in found.values()]:
        rows.notes.append(f"Columns not used: {', '.join(unused)}.")
    if "user" not in found and (earlier is None or not earlier.roles or "user" in earlier.roles):
        rows.warnings.append(
            "The log has no column 'user', so every row is anonymous and nothing is personalised. "
            f"Its columns are: {', '.join(keys)}. If one holds users, set data.columns.user."
        )
    if trimmed:
        rows.warnings.append(f"Trimmed spaces around {trimmed:,} ids.")
    return rows


def _refuse_lost_roles(
    table: Table, expected: dict[str, str], now: Layout, earlier: Layout
) -> None:
    """A column may be left out where its cells would be blank, but not be renamed."""
    known = {*earlier.columns, *now.roles.values()}
    new = [key for key in now.columns if earlier.columns and key not in known]
    for role in MISSED_ROLES:
        is_lost = role in expected and role not in now.roles
        if is_lost and (new or (role == "user" and table.has_header)):
            raise HypersarError(
                f"{table} has no column {expected[role]!r}, which holds the {role} in this "
                f"model's log. Its columns are: {', '.join(now.columns)}. Rename one, or add that "
                "column with blank cells."
            )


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


def _drop_low_ratings(rows: Rows, least: float | None, mark: str | None) -> None:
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
    low = parse_ratings(rows.frame["rating"], mark) < least
    rows.reject(low)
    rows.drop(low, f"rated under {least:g}")


def _read_events(rows: Rows, negative: list[str]) -> None:
    codes, typed = pd.factorize(rows.frame["event"])
    names = np.array(event_names(list(typed)), object)[codes]
    rows.frame = rows.frame.assign(event=pd.Series(names, rows.frame.index, str))
    if 0 < (blank := (names == "").sum()) < len(names):
        rows.warnings.append(f"Read {blank:,} rows with no event as of the first target type.")
    is_negative = rows.frame["event"].isin(negative)
    rows.negative = rows.frame["event"][is_negative].value_counts().to_dict()
    rows.reject(is_negative)
    rows.frame = rows.frame[~is_negative]
