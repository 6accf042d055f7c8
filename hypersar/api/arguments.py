"""Turn what a caller passes into the fields of a request."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.events import event_names, session_keys
from hypersar.data.ids import as_id, as_ids, spell
from hypersar.ranking.request import Details
from hypersar.rules.steering import Steering
from hypersar.util.errors import HypersarError

Where = Mapping[str, Any] | None
ENTRY_KEYS = ["item", "event", "time", "weight", "session"]


def who_asks(user: object, query: object, history: Any, session: object = None) -> dict[str, Any]:
    """Return the fields that say for whom, and for what."""
    fields: dict[str, Any] = {"user": as_id(user) or None, "query": spell(query)}
    if visit := as_id(session):
        fields["session"] = int(session_keys([visit])[0])
    if isinstance(history, pd.DataFrame) and "item" in history and "event" in history:
        history = history[[key for key in ENTRY_KEYS if key in history]].to_dict("records")
    elif isinstance(history, Mapping):
        history = [history]
    elif isinstance(history, Iterator):
        history = list(history)
    if not (isinstance(history, list | tuple) and any(isinstance(e, Mapping) for e in history)):
        return fields | {"history": as_ids(history)}
    entries = [entry if isinstance(entry, Mapping) else {"item": entry} for entry in history]
    if any("item" not in entry or entry.keys() - set(ENTRY_KEYS) for entry in entries):
        raise HypersarError(
            f'An entry of a history is an id, or a dict of "item" and any of {ENTRY_KEYS[1:]}.'
        )
    item, event, time, weight, visits = ([e.get(key) for e in entries] for key in ENTRY_KEYS)
    details = Details(
        np.array(list(map(_as_time, time))),
        np.array(list(map(_as_weight, weight))),
        np.array(event_names(list(map(spell, event))), object),
        session_keys(list(map(as_id, visits))),
    )
    return fields | {"history": list(map(as_id, item)), "details": details}


def shaped(
    k: int,
    include_seen: bool | None,
    allow: object,
    deny: object,
    where: Where,
    offset: int,
    **rules: Any,
) -> dict[str, Any]:
    """Return the fields that say which items, how many, and by what `rules`."""
    where = {} if where is None else where
    return {
        "k": k,
        "include_seen": None if include_seen is None else bool(include_seen),
        "allow": None if allow is None else as_ids(allow),
        "deny": as_ids(deny),
        "where": where,
        "offset": offset,
        "steering": replace(Steering.of(**rules), where=where),
    }


def _as_time(time: Any) -> float:
    with suppress(TypeError, ValueError):
        return float(spell(time) or "nan")
    try:
        return pd.Timestamp(time).timestamp()
    except (TypeError, ValueError) as error:
        raise HypersarError(f"The time {time!r} in a history is no date or number.") from error


def _as_weight(weight: Any) -> float:
    with suppress(ValueError):
        if not (number := float(spell(weight) or "nan")) < 0 and number != np.inf:
            return number
    raise HypersarError(f"The weight {weight!r} in a history must be a number, 0 or more.")
