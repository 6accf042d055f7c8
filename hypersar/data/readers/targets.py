"""Which of a log's event types are to be predicted, and the checks of what they mean."""

import re
from collections.abc import Collection

import numpy as np

from hypersar.data.events import EventTypes, event_names
from hypersar.data.log import Log
from hypersar.data.readers.rows import Rows
from hypersar.data.split import names_parts
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

# Words that suggest that an event speaks against its item. They only ever lead to a refusal.
NEGATIVE_WORDS = re.compile(
    r"refund|return(?!ing)|cancel|charge ?back|dislik|unlik|down ?vot|thumbs? ?down|not ?interest"
    r"|reject|unfav|unfollow|remov|credit ?note|\b(?:hide|hidden|hated?|rma|void(?:ed)?)\b"
)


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
    refuse_unnamed_negatives(types, settings, "Fit with")
    if target and not types.intersection(target):
        raise HypersarError(f"No row has a type of data.target={target}. {listed}")
    if absent := [name for name in target + negative if name not in types]:
        rows.warnings.append(f"No row has the event type {' or '.join(absent)}. {listed}")
    if target or settings.split not in ("auto", "column") or not names_parts(frame.get("split")):
        return target
    tested = set(frame["event"][frame["split"].str.lower() == "test"]) - {""}
    return sorted(tested) if tested < types - set(negative) else []


def refuse_unnamed_negatives(types: Collection[str], settings: DataSettings, action: str) -> None:
    """Refuse types, such as `refund`, that would count as interest though they seem to be none."""
    if settings.neutral is None:
        return
    negative = event_names(settings.negative)
    unnamed = set(types) - {
        *negative,
        *event_names(settings.target),
        *event_names(settings.neutral),
    }
    if odd := sorted(name for name in unnamed if NEGATIVE_WORDS.search(re.sub("[_-]", " ", name))):
        setting = ",".join(n if re.fullmatch(r"\w+", n) else f'"{n}"' for n in negative + odd)
        raise HypersarError(
            f"The event type {' and '.join(map(repr, odd))} seems to speak against an item, but "
            f"would count as interest in it. {action} 'data.negative=[{setting}]'. "
            "If it does show interest, name it in data.neutral."
        )


def check_later_types(rows: Rows, known: EventTypes, settings: DataSettings) -> None:
    """Refuse later rows whose event types a model would misread, and warn of new types."""
    names = [*known.names, *event_names(settings.negative)]
    types = set(rows.frame["event"].unique()) - {""} if "event" in rows.frame else set()
    new = sorted(types.difference(names))
    refuse_unnamed_negatives(new, settings, "Fit the model again with")
    if not known.names or rows.frame.empty:
        return
    listed = f"The model's types are: {', '.join(names)}."
    if not types and len(names) > 1:
        raise HypersarError(
            "These rows do not say what type of event they are: their event column is missing or "
            f"blank. {listed} Export them with that column."
        )
    if new:
        rows.warnings.append(f"The event type {' and '.join(map(repr, new))} is new. {listed}")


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
