"""Turn what a caller passes into the fields of a request."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.ids import as_id, as_ids, spell
from hypersar.util.errors import HypersarError

Where = Mapping[str, Any] | None


def who_asks(user: object, query: object, history: Any) -> dict[str, Any]:
    """Return the fields that say for whom, and for what."""
    fields = {"user": as_id(user) or None, "query": spell(query)}
    if isinstance(history, Mapping):
        history = [history]
    if not (isinstance(history, list | tuple) and any(isinstance(e, Mapping) for e in history)):
        return fields | {"history": as_ids(history)}
    entries = [entry if isinstance(entry, Mapping) else {"item": entry} for entry in history]
    if any("item" not in entry or entry.keys() - {"item", "time"} for entry in entries):
        raise HypersarError('An entry of a history is an id, or a dict of "item" and maybe "time".')
    times = [_as_number(entry.get("time")) for entry in entries]
    return fields | {"history": [as_id(entry["item"]) for entry in entries], "history_times": times}


def shaped(
    k: int, include_seen: bool | None, allow: object, deny: object, where: Where, offset: int
) -> dict[str, Any]:
    """Return the fields that say which items, and how many."""
    return {
        "k": k,
        "include_seen": None if include_seen is None else bool(include_seen),
        "allow": None if allow is None else as_ids(allow),
        "deny": as_ids(deny),
        "where": {} if where is None else where,
        "offset": offset,
    }


def _as_number(time: Any) -> float:
    try:
        if pd.isna(time):
            return np.nan
        return float(time) if isinstance(time, Real) else pd.Timestamp(time).timestamp()
    except (TypeError, ValueError) as error:
        raise HypersarError(f"The time {time!r} in a history is no date or number.") from error
