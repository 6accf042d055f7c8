"""One request's person in numbers: their stored rows, and then the history that it gives."""

import numpy as np

from hypersar.data.events import NO_SESSION, UNNAMED_VISIT, event_names
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Details, Request
from hypersar.signals.batch import Context
from hypersar.signals.history import NO_ITEMS, Entries
from hypersar.text.queries import Query
from hypersar.util.errors import HypersarError

NEGATIVE = -1


def context_of(ranker: Ranker, request: Request, query: Query | None = None) -> Context:
    histories, user = ranker.histories, ranker.users.number(request.user or "")
    query = ranker.reader.read(request.query) if query is None else query
    history, seen, untrained = histories.of_user(user), histories.seen_by(user), NO_ITEMS
    rejected = histories.rejected_by(request.user)
    session, has_more = _present_visit(request), user >= 0 and histories.has_untrained_rows[user]
    if len(request.history):
        given, spoken_against = _given(ranker, request, session)
        rejected = np.append(np.setdiff1d(rejected, given.items[given.is_target]), spoken_against)
        if len(given.items):
            history, has_more = history.then(given), True
    if has_more:
        untrained = np.setdiff1d(history.items, seen)
        untrained = untrained[ranker.has_vector[untrained]]
    return Context(user if len(seen) else -1, query, seen, untrained, history, session, rejected)


def event_types(ranker: Ranker) -> list[str]:
    """Return the types that a history may have: first the one that a bare id stands for."""
    types, negative = ranker.log.events, event_names(ranker.reading.settings.negative)
    usual_first = sorted(types.names, key=lambda name: types.numbers[name] != types.numbers[""])
    return usual_first + negative


def _present_visit(request: Request) -> int:
    """The visit that the request names, or else that of its last entry."""
    last = () if request.details is None else request.details.session[-1:]
    return int(next(filter(None, [request.session, *last]), UNNAMED_VISIT))


def _given(ranker: Ranker, request: Request, session: int) -> tuple[Entries, np.ndarray]:
    """Return the history's entries of known items, and the items that end up rejected."""
    items, types = np.array(list(map(ranker.items.number, request.history))), ranker.log.events
    details = request.details or Details.unknown(len(items))
    event = _type_numbers(ranker, details.event)
    kept = (items >= 0) & (event != NEGATIVE)
    time, weight, _, visit = details.take(kept)
    entries = Entries(
        items[kept],
        time,
        ranker.histories.relative(weight),
        event[kept],
        types.is_target[event[kept]],
        np.where(visit == NO_SESSION, session, visit),
    )
    decides = (items >= 0) & ((event == NEGATIVE) | types.is_target[event])
    last = dict(zip(items[decides].tolist(), event[decides].tolist(), strict=True))
    return entries, np.array([item for item in last if last[item] == NEGATIVE], np.int64)


def _type_numbers(ranker: Ranker, names: np.ndarray) -> np.ndarray:
    """A model whose log had no types takes every event for a plain choice, as it did its rows."""
    types = ranker.log.events
    known = types.numbers | dict.fromkeys(event_names(ranker.reading.settings.negative), NEGATIVE)
    if types.names and (unknown := set(names) - known.keys()):
        listed = ", ".join(event_types(ranker))
        raise HypersarError(f"The history has the event {min(unknown)!r}. The types are: {listed}.")
    return np.array([known.get(name, 0) for name in names], np.int8)
