"""What a signal is, and what it is fitted on."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hypersar.data.influence import votes
from hypersar.data.log import Log
from hypersar.data.timeline import Timeline, basket_rows
from hypersar.signals.batch import Batch, Context
from hypersar.signals.candidates import Hits, Threshold
from hypersar.signals.feature import Feature
from hypersar.text.encodings import Encodings
from hypersar.text.index import TextIndex
from hypersar.text.logged_queries import LoggedQueries
from hypersar.util.registry import Registry

SIGNALS: Registry[type["Signal"]] = Registry("signal", "hypersar.signals")


@dataclass(frozen=True)
class Sources:
    """What a signal is fitted on.

    log: The rows that count, with the catalogue.
    index: The catalogue's text.
    shows_seen: Whether the log's people come back to items.
    has_model: Whether a trained model gives the first-stage score.
    needed: The names of the features that a fitted reranker reads. A signal may skip a costly
        feature, but not one of these.
    since_fit: The votes that updates have added, which the model was not trained on.
    untraced_searches: Queries whose rows are not held, with their numbers of rows.
    encodings: The items' text as vectors, if the model has the `semantic` signal.
    with_same_text: The signals as last fitted, by tag, if the catalogue's text is still the same.
    """

    log: Log
    index: TextIndex
    shows_seen: bool = False
    has_model: bool = False
    needed: Collection[str] = ()
    since_fit: Log = field(default_factory=Log)
    untraced_searches: Mapping[str, int] = field(default_factory=dict)
    encodings: Encodings | None = None
    with_same_text: Mapping[str, "Signal | None"] = field(default_factory=dict)

    @cached_property
    def votes(self) -> Log:
        """The log with one row for each person, item and query, for counts of people."""
        return votes(self.log)

    @cached_property
    def queries(self) -> LoggedQueries:
        """The queries of `votes`."""
        return LoggedQueries.of(self.votes.queries, self.index)

    @cached_property
    def baskets(self) -> tuple[Log, Timeline]:
        """The log with one row for each item and event type of each basket, and its timeline."""
        log = basket_rows(self.log)
        return log, Timeline.of(log)


class Signal(ABC):
    """A source of candidates and features, counted from the log with no gradient descent.

    A subclass is a dataclass whose fields are arrays, CSR matrices or JSON values, and so can be
    saved. It declares its `features`, and gives each from one of `retrieve`, `item_features` and
    `compute`. A request's values must not depend on the others of its batch.
    """

    tag: ClassVar[str]
    features: ClassVar[tuple[Feature, ...]]
    # Whether its values depend on the person. If not, they are worked out once for each query.
    is_personal: ClassVar[bool] = True
    # Whether its counts decay with time, and whether they depend on the log's queries. The
    # reranker is trained on such signals as fitted at other times, and with words hidden.
    decays: ClassVar[bool] = False
    counts_searches: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        SIGNALS[cls.tag] = cls

    @classmethod
    @abstractmethod
    def fit(cls, sources: Sources) -> "Signal | None":
        """Return the signal, or None if the log lacks what it needs. Each update calls it again."""

    def retrieve(self, batch: Batch) -> Hits:
        """Return sparse features, [B, catalogue]: each request's items, with positive values."""
        return {}

    def item_features(self) -> dict[Feature, np.ndarray]:
        """Return features that are the same for every request, each [catalogue]."""
        return {}

    def compute(self, batch: Batch, items: np.ndarray) -> dict[Feature, np.ndarray]:
        """Return features of the candidates `items`, [B, C], or of the requests, [B, 1]."""
        return {}

    def reason(self, feature: Feature, context: Context, item: int, titles: np.ndarray) -> str:
        """Word the reason for an item whose value is over the feature's `reason_above`."""
        return feature.reason

    def matches(self, batch: Batch, hits: Hits) -> list[Threshold]:
        """Return sets of the items that are more likely than not to answer a search."""
        return []

    def name_probability(self, batch: Batch, hits: Hits, items: np.ndarray) -> np.ndarray | float:
        """Return how likely a search is to name each of its [B, C] items."""
        return 0.0
