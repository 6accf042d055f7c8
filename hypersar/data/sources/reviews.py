"""Reviews: a table with named columns, or the Yelp, Amazon or BeerAdvocate files."""

import ast
from dataclasses import replace
from typing import Any

from hypersar.data.dataset import Dataset
from hypersar.data.readers.delimited import column_key
from hypersar.data.readers.frames import parse_json, read_chunks, read_table
from hypersar.data.readers.items import read_catalogue
from hypersar.data.readers.rows import ROLES, clean_rows
from hypersar.data.sources.table import from_rows
from hypersar.util.settings import ColumnNames, DataSettings

REQUIRED = ("user", "item")
FORMATS = (
    ColumnNames(user="user_id", item="business_id", rating="stars", time="date"),
    ColumnNames(
        user="reviewerID", item="asin", rating="overall", text="reviewText", time="unixReviewTime"
    ),
    ColumnNames(
        user="review/profileName",
        item="beer/beerId",
        title="beer/name",
        rating="review/overall",
        time="review/time",
        text="review/text",
    ),
)


def load(settings: DataSettings) -> Dataset:
    path, catalogue = settings.required_path(), read_catalogue(settings.items, settings)
    if (settings.columns.user, settings.columns.item) == REQUIRED:
        present = set(map(column_key, next(read_chunks(path, list(REQUIRED), _parse)).columns))
        for known in FORMATS:
            if {column_key(known.user), column_key(known.item)} <= present:
                typed = {
                    role: name for role, name in vars(settings.columns).items() if name != role
                }
                absent: dict[str, Any] = {
                    role: None
                    for role in ("title", "time")
                    if column_key(getattr(known, role)) not in present
                }
                settings = replace(settings, columns=replace(known, **absent | typed))
    columns = settings.columns.of((*ROLES, "text"))
    rows, unused = read_table(path, columns, (*REQUIRED, "text"), _parse)
    return from_rows(clean_rows(rows, unused, settings), catalogue, settings)


def _parse(line: str) -> Any:
    """BeerAdvocate's `.json` has a Python dict literal on each line."""
    return ast.literal_eval(line) if line.startswith("{'") else parse_json(line)
