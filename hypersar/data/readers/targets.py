"""Which of a log's event types are to be predicted."""

import numpy as np

from hypersar.data.events import event_names
from hypersar.data.log import Log
from hypersar.data.readers.rows import Rows
from hypersar.data.split import names_parts
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings


def target_types(rows: Rows, settings: DataSettings) -> list[str]:
    """Return `data.target`, or else the types of a split column's test rows. None means all."""
    target, negative, frame = *map(event_names, (settings.target, settings.negative)), rows.frame
    if "event" not in frame:
        if target or negative:
            raise HypersarError(
                f"data.{'target' if target else 'negative'} is set, but the log has no event "
                f"column. Its columns are: {', '.join(rows.layout.columns)}. "
                "Set data.columns.event."
            )
        return []
    if both := set(target) & set(negative):
        raise HypersarError(f"{both.pop()!r} is in both data.target and data.negative.")
    types = {*frame["event"].unique(), *rows.negative} - {""}
    listed = f"The log's types are: {', '.join(sorted(types)) or 'all blank'}."
    if target and not types.intersection(target):
        raise HypersarError(f"No row has a type of data.target={target}. {listed}")
    if absent := [name for name in target + negative if name not in types]:
        rows.warnings.append(f"No row has the event type {' or '.join(absent)}. {listed}")
    if target or settings.split not in ("auto", "column") or not names_parts(frame.get("split")):
        return target
    tested = set(frame["event"][frame["split"].str.lower() == "test"]) - {""}
    return sorted(tested) if tested < types - set(negative) else []


def describe_types(log: Log, negative: dict[str, int]) -> list[str]:
    types = log.events
    if not types.names:
        return []
    counts = zip(types.names, np.bincount(log.event, minlength=len(types.names)), strict=True)
    found = [f"{name} {count:,}" for name, count in counts]
    found += [f"{name} {count:,} (negative)" for name, count in negative.items()]
    target = f"The target is {' and '.join(types.target)}."
    advice = "All are predicted. To predict only some, set data.target; see also data.negative."
    return [f"Event types: {', '.join(found)}. {target if types.target else advice}"]
