"""A log's event types, such as views and purchases, and its visits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hypersar.data.ids import FLOAT_ENDING
from hypersar.util.errors import HypersarError

# The keys of no visit, and of a request's present visit when it has no id.
NO_SESSION, UNNAMED_VISIT = 0, 1
# With more, the column is hardly one of types.
MOST_TYPES = 100


@dataclass(frozen=True)
class EventTypes:
    """The types' `names`, and those that are the `target`. With no target, every type is one.

    Types are numbered as they first occur, so that neither their names nor later rows matter.
    A log with no names has the one type 0.
    """

    names: list[str] = field(default_factory=list)
    target: list[str] = field(default_factory=list)

    def extended(self, events: pd.Series, time: np.ndarray) -> "EventTypes":
        in_order = events.iloc[np.argsort(time, kind="stable")].unique()
        names = list(dict.fromkeys([*self.names, *filter(None, in_order), *self.target]))
        if len(names) > MOST_TYPES:
            raise HypersarError(
                f"The event column has {len(names):,} values, and the limit is {MOST_TYPES} types. "
                "If it holds something else, set data.columns.event=null."
            )
        return replace(self, names=names)

    @cached_property
    def is_target(self) -> np.ndarray:
        """For each type."""
        return np.array([name in (self.target or self.names) for name in self.names] or [True])

    @cached_property
    def numbers(self) -> dict[str, int]:
        """A blank stands for the first target type."""
        return {name: n for n, name in enumerate(self.names)} | {"": int(self.is_target.argmax())}

    def spelt(self, numbers: np.ndarray) -> np.ndarray:
        return np.array(self.names or [""], object)[numbers]


def event_names(texts: Sequence[str] | None) -> list[str]:
    """Normalise the names of event types: their letter case, spacing, and a code's `.0`."""
    names = (" ".join(text.casefold().split()) for text in texts or ())
    return [FLOAT_ENDING.sub("", name) for name in names]


def session_keys(ids: Sequence[str] | pd.Series) -> np.ndarray:
    """Return a hash of each visit's id, so that no id is kept. A blank is NO_SESSION."""
    texts = np.asarray(ids, object)
    return np.where(texts == "", NO_SESSION, pd.util.hash_array(texts).view(np.int64))
