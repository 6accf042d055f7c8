"""A user's own rows, cleaned and typed, with a word on each kind that is dropped or altered."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hypersar.data.events import event_names, session_keys
from hypersar.data.forgotten import NOBODY, Forgotten, no_sign_ins
from hypersar.data.items import Items
from hypersar.data.readers.cells import refuse_cells
from hypersar.data.readers.columns import (
    ID_ROLES,
    NUMBER_ROLES,
    find_roles,
    later_names,
    no_column,
    read_columns,
)
from hypersar.data.readers.cuts import refuse_cut_time
from hypersar.data.readers.float_ids import (
    ROUNDED_ID,
    IsKnown,
    count_spelt_twice,
    spelt_as_known,
    without_float_endings,
)
from hypersar.data.readers.frames import Source, Table
from hypersar.data.readers.header import column_key
from hypersar.data.readers.items import ITEM_ROLES, items_table
from hypersar.data.readers.numbers import decimal_mark, parse_ratings, parse_weights
from hypersar.data.readers.ratings import is_unrated, middle_of_scale
from hypersar.data.readers.times import parse_times
from hypersar.data.reading import UNKNOWN_LAYOUT, Layout
from hypersar.data.rejections import no_rejections
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

ROLES = ("user", "item", "query", "time", "rating", "title", "weight", "split", "event", "session")
# A later table that lacks one of these would give other rows than its maker meant.
MISSED_ROLES = ("user", "query", "weight", "event", "session")
# The years from 1990 to 2050, as a spreadsheet counts days.
SERIAL_DAYS = (32_874, 54_789)


@dataclass
class Rows:
    """`frame` has text `user`, `item` and `query`, and any other columns of `Log.extended`.

    Times are seconds if `dated`. `rejected` and `sign_ins` are as in a `Dataset`.
    `owed` has the roles whose given names are not in the log, but may be in a catalogue.
    `negative` has the number of rows of each negative event type.
    `forgotten` are the people who were left out, with the sessions that these rows show them in.
    """

    frame: pd.DataFrame
    dated: bool = False
    layout: Layout = UNKNOWN_LAYOUT
    rejected: pd.DataFrame = field(default_factory=no_rejections)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    owed: list[str] = field(default_factory=list)
    negative: dict[str, int] = field(default_factory=dict)
    forgotten: Forgotten = NOBODY
    sign_ins: pd.DataFrame = field(default_factory=no_sign_ins)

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

    def respelt(self, **known: IsKnown) -> "Rows":
        """Return the rows with the ids of some roles spelt as the known ones are: 17, or 17.0."""

        def of(table: pd.DataFrame) -> pd.DataFrame:
            roles = known.keys() & set(table)
            return table.assign(**{r: spelt_as_known(table[r], known[r]) for r in roles})

        return replace(self, frame=of(self.frame), rejected=of(self.rejected))

    def leave_out(self, forgotten: Forgotten) -> None:
        """Drop the forgotten people's rows, also those from before they signed in."""
        if forgotten.digests:
            sessions = session_keys(self.frame.get("session", [""] * len(self.frame)))
            forgotten = forgotten.with_sessions_in(self.sign_ins)
            theirs, found = forgotten.find(self.frame["user"].to_numpy(object), sessions)
            self.drop(pd.Series(theirs, self.frame.index), "of forgotten people")
            self.rejected = forgotten.removed_from(self.rejected)
            self.sign_ins = forgotten.removed_from(self.sign_ins)
            self.forgotten |= found

    def titles(self) -> Items | None:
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
        _blank_nulls(rows, settings.nulls)
        every = rows.frame
        _drop_unusable(rows, settings)
        if not settings.exact_ids:
            _read_float_ids(rows)
        _parse(rows, settings, earlier or UNKNOWN_LAYOUT)
    if "session" in every:
        rows.sign_ins = _sign_ins(every.drop(rows.frame.index), settings)
    return rows


def _sign_ins(dropped: pd.DataFrame, settings: DataSettings) -> pd.DataFrame:
    pairs = dropped[["user", "session"]].drop_duplicates()
    pairs = pairs[(pairs != "").all(axis=1)]
    if not settings.exact_ids:
        pairs = pairs.apply(without_float_endings)
    return pairs.assign(session=session_keys(pairs["session"]))


def _drop_unusable(rows: Rows, settings: DataSettings) -> None:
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


def _read_float_ids(rows: Rows) -> None:
    for role in (role for role in ID_ROLES if role in rows.frame):
        rounded = rows.frame[role].str.contains("+", regex=False)
        rounded = rows.frame[role][rounded].str.fullmatch(ROUNDED_ID)
        fault = "has been rounded to a float. Export the ids as text, or set data.exact_ids=true."
        refuse_cells(rows.frame[role], rounded, role, fault)
        rows.frame = rows.frame.assign(**{role: without_float_endings(rows.frame[role])})
        if count := count_spelt_twice(rows.frame[role]):
            rows.warnings.append(
                f"{count:,} {role} ids are spelt both like 17 and like 17.0 in one file, where "
                "they are different ids. If they are the same, export them one way."
            )


def _parse(rows: Rows, settings: DataSettings, earlier: Layout) -> None:
    numerals = (rows.frame[role] for role in NUMBER_ROLES if role in rows.frame)
    mark, style = settings.format.decimal or earlier.decimal or decimal_mark(numerals), None
    if "time" in rows.frame:
        times, rows.dated, style = parse_times(
            rows.frame["time"], settings.time_format, earlier.times
        )
        rows.frame = rows.frame.assign(time=times)
        if len(times) and not rows.dated:
            _describe_plain_times(rows)
    if "title" in rows.frame:
        _drop_headlines(rows)
    if "event" in rows.frame:
        _read_events(rows, event_names(settings.negative))
    least = _drop_low_ratings(rows, settings.min_rating, earlier, mark)
    _drop_overruled_rejections(rows, event_names(settings.target))
    # A refund's weight may be negative, so weights are read once those rows are gone.
    if "weight" in rows.frame:
        rows.frame = rows.frame.assign(weight=parse_weights(rows.frame["weight"], mark))
    roles = {role: key for role, key in rows.layout.roles.items() if role in rows.frame}
    rows.layout = earlier.completed_by(Layout(roles, rows.layout.columns, mark, style, least))


def _describe_plain_times(rows: Rows) -> None:
    note = "The times are plain numbers, not dates: they give only an order."
    if rows.frame["time"].between(*SERIAL_DAYS).all():
        rows.warnings.append(f"{note} If they are a spreadsheet's days, export them as dates.")
    else:
        rows.notes.append(note)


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
                "column."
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


def _drop_low_ratings(
    rows: Rows, given: float | None, earlier: Layout, mark: str | None
) -> float | None:
    """Turn low ratings into rejections, and return the lowest rating that is a like.

    That is the `given` one, or else the middle of the scale that this or an earlier file shows.
    """
    if "rating" not in rows.frame:
        if given is None:
            return None
        raise HypersarError(
            "data.min_rating is set, but there is no rating column. "
            "Set data.columns.rating, or data.min_rating=null."
        )
    ratings = parse_ratings(rows.frame["rating"], mark)
    least = earlier.min_rating if given is None else given
    if least is None and (least := middle_of_scale(ratings)) is None:
        return None
    low = (ratings < least) & ~is_unrated(ratings, least)
    rows.reject(low)
    if given is None:
        rows.drop(low, f"rated under {least:g}, the middle of the scale: see data.min_rating")
    else:
        rows.drop(ratings < least, f"rated under {least:g}")
    return least


def _drop_overruled_rejections(rows: Rows, target: list[str]) -> None:
    """Drop the rejections that a later line overrules, if it has the same time or none."""
    if not len(rows.rejected):
        return
    chosen = rows.frame
    if target and "event" in chosen:
        chosen = chosen[chosen["event"].isin([*target, ""])]
    chosen = chosen.reindex(columns=list(rows.rejected))
    lines = pd.concat([chosen, rows.rejected]).sort_index()
    rows.rejected = rows.rejected[~lines.duplicated(keep="last")[rows.rejected.index]]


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
