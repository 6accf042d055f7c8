"""What a signal is, and the forms that its evidence takes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from hypersar.data.influence import votes
from hypersar.data.log import DAY, Log
from hypersar.signals.context import Contexts
from hypersar.text.index import TextIndex
from hypersar.util.lines import Lines
from hypersar.util.registry import Registry

SIGNALS: Registry[type["Signal"]] = Registry("signal", "hypersar.signals")


@dataclass(frozen=True)
class PerItem:
    values: np.ndarray

    def at(self, candidates: np.ndarray) -> np.ndarray:
        return self.values[candidates]

    def add_to(self, scores: np.ndarray, weight: float) -> None:
        scores += np.float32(weight) * self.values


@dataclass(frozen=True)
class PerRequest:
    values: np.ndarray

    def at(self, candidates: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.values[:, None], candidates.shape)

    def take(self, lines: np.ndarray) -> "PerRequest":
        return PerRequest(self.values[lines])


@dataclass(frozen=True)
class Likeness:
    """The product of each request's items with every item, as their lines of a `table`.

    It is dense, and so is worked out only where it is needed.
    """

    items: Lines
    table: sp.csr_array

    def at(self, candidates: np.ndarray) -> np.ndarray:
        return (self.items @ self.table).dot_at(self.table, candidates)

    def add_to(self, scores: np.ndarray, weight: float) -> None:
        if len(self.items.values):
            scores += np.float32(weight) * self.at(
                np.tile(np.arange(scores.shape[1]), (len(scores), 1))
            )


Evidence = Lines | PerItem | PerRequest | Likeness


@dataclass(frozen=True)
class Sources:
    """What signals are counted from: a `log` of the rows that count, and its catalogue's `index`.

    `returns` says whether the log's people come back to items. `since_fit` has the votes that
    updates have added, which the model was not trained on.
    """

    log: Log
    index: TextIndex
    returns: bool
    since_fit: Log = field(default_factory=Log)

    @cached_property
    def votes(self) -> Log:
        """The log with one row for each person, item and query, for counts of people."""
        return votes(self.log)


class Signal(ABC):
    """A dataclass whose fields are arrays, CSR matrices or JSON values, and so can be saved."""

    tag: ClassVar[str]
    # Its evidence is then worked out once for each distinct query of a batch.
    reads_only_the_query: ClassVar[bool] = False
    # Whether its counts fade with time, where the log has dates.
    fades: ClassVar[bool] = False
    # Whether its counts depend on the log's queries.
    counts_searches: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        SIGNALS[cls.tag] = cls

    @classmethod
    @abstractmethod
    def count(cls, sources: Sources) -> "Signal | None":
        """Return the signal, or None if the log lacks what it needs."""

    @abstractmethod
    def evidence(self, contexts: Contexts, index: TextIndex) -> dict[str, Evidence]:
        """Return named evidence. Without `Lines`, it can re-rank candidates but bring in none."""

    def ask(self, contexts: Contexts, index: TextIndex) -> dict[str, Evidence]:
        if not self.reads_only_the_query or len((by_query := contexts.by_query)[0]) == len(
            contexts
        ):
            return self.evidence(contexts, index)
        found = self.evidence(by_query[0], index).items()
        return {
            n: one.take(by_query[1]) if isinstance(one, Lines | PerRequest) else one
            for n, one in found
        }


def faded(log: Log, half_life_days: float) -> np.ndarray:
    """Return the rows' weights, halved for each half-life before the log's `now`."""
    return log.relative_weight * 0.5 ** ((log.now - log.time).clip(0) / (half_life_days * DAY))
