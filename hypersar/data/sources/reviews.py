"""Reviews: a table with named columns, or the Yelp, Amazon, BeerAdvocate or RateBeer files."""

from dataclasses import replace
from typing import Any

from hypersar.data.dataset import Dataset
from hypersar.data.readers.frames import Table
from hypersar.data.readers.header import column_key
from hypersar.data.readers.items import read_catalogue
from hypersar.data.readers.rows import read_rows
from hypersar.data.sources import table
from hypersar.util.settings import ColumnNames, DataSettings

OPTIONS = (*table.OPTIONS, "columns.text")
# The columns of well-known reviews, and the title column of the catalogue that goes with them.
FORMATS = (
    (ColumnNames(user="user_id", item="business_id", rating="stars", time="date"), "name"),
    # Amazon's 2023 `title` is the review's headline.
    (ColumnNames(user="user_id", item="parent_asin", time="timestamp", title=None), "title"),
    (
        ColumnNames(
            user="reviewerID",
            item="asin",
            rating="overall",
            text="reviewText",
            time="unixReviewTime",
        ),
        "title",
    ),
    (
        ColumnNames(
            user="review/profileName",
            item="beer/beerId",
            title="beer/name",
            rating="review/overall",
            time="review/time",
            text="review/text",
        ),
        "beer/name",
    ),
)


def load(settings: DataSettings) -> Dataset:
    of_log, of_catalogue = _columns(settings)
    rows = read_rows(
        settings.required_path(), replace(settings, columns=of_log), ("user", "item", "text")
    )
    catalogue = None
    if settings.items is not None:
        named = replace(settings, columns=of_catalogue)
        catalogue = read_catalogue(settings.items, named, rows.owed)
    return table.from_rows(rows, catalogue, replace(settings, columns=of_log))


def _columns(settings: DataSettings) -> tuple[ColumnNames, ColumnNames]:
    """Return the names in the log and in the catalogue: the user's, then a known format's."""
    given = settings.columns
    ids = [(names.user, names.item) for names in (given, *(known for known, _ in FORMATS))]
    reviews = Table(settings.required_path(), settings.format, "data.format")
    present = set(map(column_key, next(reviews.chunks([n for pair in ids for n in pair])).columns))
    typed = {role: name for role, name in vars(given).items() if name != role}
    for known, catalogue_title in FORMATS:
        if {column_key(known.user), column_key(known.item)} <= present:
            absent: dict[str, Any] = {
                role: None
                for role in ("title", "time")
                if column_key(getattr(known, role)) not in present
            }
            names = replace(known, **absent | typed)
            return names, replace(names, title=typed.get("title", catalogue_title))
    return given, given
