"""One request and its answer, in the user's own ids. The CLI, the API and the server share them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hypersar.data.events import NO_SESSION
from hypersar.data.ids import Ids
from hypersar.rules.steering import Steering
from hypersar.util.errors import HypersarError

try:
    from pandas.api.internals import create_dataframe_from_blocks
except ImportError:  # It came with pandas 3.
    create_dataframe_from_blocks = None

COLUMNS, TEXT = pd.Index(["item", "title", "score"]), pd.Series(dtype=str).dtype


class UnknownIdError(HypersarError):
    """A user or item that the model does not have, with nothing else to go on."""


class Details(NamedTuple):
    """What a request tells of each item of its history.

    time, weight: As in the log, or NaN. event: A type's name, or a blank. session: A visit's key.
    """

    time: np.ndarray
    weight: np.ndarray
    event: np.ndarray
    session: np.ndarray

    @classmethod
    def unknown(cls, count: int) -> "Details":
        gaps = np.full(count, np.nan)
        return cls(gaps, gaps, np.full(count, "", object), np.full(count, NO_SESSION))

    def take(self, some: slice | np.ndarray) -> "Details":
        return Details(*(values[some] for values in self))


@dataclass(frozen=True)
class Request:
    """The arguments of `Model.recommend`, as text.

    `history` has ids, and `details` may say more of each. `session` is the present visit's key.
    """

    user: str | None = None
    query: str = ""
    history: Sequence[str] = ()
    dislike: Sequence[str] = ()
    like: Sequence[str] = ()
    k: int = 10
    include_seen: bool | None = None
    allow: Sequence[str] | None = None
    deny: Sequence[str] = ()
    where: Mapping[str, Any] = field(default_factory=dict)
    offset: int = 0
    details: Details | None = None
    session: int = NO_SESSION
    steering: Steering = field(default_factory=Steering)

    def __post_init__(self) -> None:
        if self.k < 1:
            raise HypersarError(f"k must be at least 1, not {self.k}.")
        if self.offset < 0:
            raise HypersarError(f"offset must be at least 0, not {self.offset}.")
        if not isinstance(self.where, Mapping):
            raise HypersarError('where is a dict of attributes, such as {"colour": "red"}.')

    def unknown_items(self, known: Ids) -> list[str]:
        """Return the ids in the history and the rules that a catalogue lacks."""
        boosted = (item for boost in self.steering.boost for item in boost.items or ())
        named = *self.history, *self.steering.pin, *boosted
        return [item for item in named if known.number(item) < 0]

    def followed_by(self, items: Sequence[str] | np.ndarray) -> "Request":
        """Return the request with some bare ids added to its history."""
        parts = self.details or Details.unknown(len(self.history)), Details.unknown(len(items))
        details = Details(*map(np.concatenate, zip(*parts, strict=True)))
        return replace(self, history=[*self.history, *items], details=details)


@dataclass
class Ranking:
    """`source` says what the ranking rests on: user, history, query, popularity or item.

    matches, total: How many of these items answer the query, and how many results do in all.
    facets: By attribute and value, the number of items that answer it.
    set_aside, hidden_by: The titles that are sought and that a dislike keeps out, and by attribute
        those that a filter does.
    moved: By item, what the request's own rules did to it.
    """

    items: list[str]
    titles: list[str]
    scores: list[float]
    source: str
    matches: int = 0
    unknown_words: list[str] = field(default_factory=list)
    guessed_words: list[str] = field(default_factory=list)
    excluded_words: list[str] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)
    unknown_items: list[str] = field(default_factory=list)
    unknown_user: bool = False
    set_aside: list[str] = field(default_factory=list)
    is_search: bool = False
    total: int | None = None
    facets: dict[str, dict[Any, int]] = field(default_factory=dict)
    hidden_by: dict[str, list[str]] = field(default_factory=dict)
    moved: dict[str, list[str]] = field(default_factory=dict)

    def facts(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("items", "titles", "scores")}

    def to_dict(self) -> dict[str, Any]:
        rows = zip(self.items, self.titles, self.scores, strict=True)
        items = [{"item": item, "title": title, "score": score} for item, title, score in rows]
        facets = {
            name: {str(v).lower() if isinstance(v, bool) else str(v): n for v, n in counts.items()}
            for name, counts in self.facets.items()
        }
        return {"items": items, **self.facts(), "facets": facets}

    def to_frame(self) -> pd.DataFrame:
        items, titles = (pd.array(texts, TEXT) for texts in (self.items, self.titles))
        scores = np.array([self.scores], np.float64)
        if create_dataframe_from_blocks is None or not isinstance(TEXT, pd.StringDtype):
            frame = pd.DataFrame({"item": items, "title": titles, "score": scores[0]})
        else:
            # Inferring the columns' types would take as long as the ranking did.
            blocks = [(one, np.array([n])) for n, one in enumerate([items, titles, scores])]
            frame = create_dataframe_from_blocks(blocks, pd.RangeIndex(len(items)), COLUMNS.view())
        frame.attrs = self.facts()
        return frame

    def remarks(self) -> list[str]:
        """Say in words whatever the person who asked might not expect."""
        basis = {
            "history": "Based on the items picked.",
            "query": "Not personalised.",
            "popularity": "Showing popular items.",
        }
        instead = {"query": "the closest items", "popularity": "popular items"}
        remarks = ["This user has no history yet."] if self.unknown_user else []
        if self.is_search and not (self.matches or self.total):
            hides = self.set_aside or self.hidden_by
            remarks.append("Nothing else matched." if hides else "Nothing matched.")
            shown = instead.get(self.source, "personal suggestions")
            remarks += [f"Showing {shown} instead."] if self.items else []
        elif self.source in basis and self.items:
            remarks.append(basis[self.source])
        remarks += [f"Read {typo!r} as {word!r}." for typo, word in self.corrections.items()]
        for label, listed in (
            ("Unknown words, not used", self.unknown_words),
            ("Guessed the meaning of", self.guessed_words),
            ("Left out items with", self.excluded_words),
            ("Unknown items, not used", self.unknown_items),
            ("Hidden by what you asked for less of", self.set_aside),
            *((f"Hidden by the filter on {name}", own) for name, own in self.hidden_by.items()),
        ):
            remarks += [f"{label}: {', '.join(listed)}."] if listed else []
        return remarks
