"""A table of requests to rank for."""

import json
import logging
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.ids import as_ids, as_texts, spell
from hypersar.data.readers.columns import keyed, no_column
from hypersar.data.readers.frames import Source, Table
from hypersar.data.readers.lists import unpacked
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

logger = logging.getLogger(__name__)
ROLES = ("user", "query", "history", "session")
LIST_OF_RECORDS = re.compile(r"""\s*\[(.*,)?\s*\{\s*["']""", re.DOTALL)


def read_requests(source: Source) -> Iterator[pd.DataFrame]:
    """Yield frames of text `user` and `query`, and any `session` and lists of `history`."""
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
            lists = [_entries(cell, nulls) for cell in raw["history"].array]
            requests["history"] = pd.Series(lists, dtype=object)
        if "session" in raw:
            requests["session"] = as_texts(raw["session"]).replace(nulls, "")
        empty += sum(not any(cells) for cells in requests.itertuples(index=False))
        yield requests
    if empty:
        logger.warning("%d requests are empty, and get the most popular items.", empty)


def _entries(cell: Any, nulls: list[str]) -> list:
    """Return a history's ids, and its records as they are."""
    if isinstance(cell, str) and LIST_OF_RECORDS.match(cell):
        try:
            cell = json.loads(cell)
        except ValueError as error:
            raise HypersarError(f"A history of records must be JSON: {error}.") from error
    if isinstance(cell, list | tuple | np.ndarray) and any(isinstance(e, dict) for e in cell):
        return list(cell)
    return [item for item in as_ids(unpacked(cell)) if item and item not in nulls]
