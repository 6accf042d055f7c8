"""A table of requests to rank for."""

import logging
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from hypersar.data.ids import as_ids, as_texts, spell
from hypersar.data.readers.columns import keyed, no_column
from hypersar.data.readers.frames import Table
from hypersar.data.readers.lists import unpacked
from hypersar.util.settings import DataSettings

logger = logging.getLogger(__name__)
ROLES = ("user", "query", "history")


def read_requests(source: Path | str | pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield frames of text `user` and `query`, and of lists as `history` if that is given."""
    table, nulls, empty = Table(source), DataSettings().nulls, 0
    for number, raw in enumerate(table.chunks(ROLES)):
        raw = keyed(raw, table, ROLES)
        if number == 0 and (unused := [key for key in raw.columns if key not in ROLES]):
            if len(unused) == len(raw.columns):
                raise no_column(table, unused, "user", "")
            logger.warning(
                "Columns of the requests that are not used: %s. Those that can be are: %s.",
                ", ".join(unused),
                ", ".join(ROLES),
            )
        blank = pd.Series("", raw.index, dtype=str)
        user, query = as_texts(raw.get("user", blank)), as_texts(raw.get("query", blank), spell)
        requests = pd.DataFrame({"user": user, "query": query}).replace(nulls, "")
        if "history" in raw:
            lists = (as_ids(unpacked(cell)) for cell in raw["history"].array)
            kept = [[item for item in items if item and item not in nulls] for items in lists]
            requests["history"] = pd.Series(kept, dtype=object)
        empty += sum(not any(cells) for cells in requests.itertuples(index=False))
        yield requests
    if empty:
        logger.warning("%d requests are empty, and get the most popular items.", empty)
