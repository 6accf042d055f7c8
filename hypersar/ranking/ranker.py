"""The parts of a fitted model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from hypersar.data.catalogue import Catalogue
from hypersar.data.ids import Ids
from hypersar.data.log import Log
from hypersar.data.reading import Reading
from hypersar.ranking.first_stage import FirstStage
from hypersar.ranking.request import UnknownIdError
from hypersar.ranking.reranker import Reranker
from hypersar.rules.columns import Columns
from hypersar.rules.critiques.methods import Critiquers
from hypersar.rules.new_items import new_item_boosts
from hypersar.signals.clicks import Clicks
from hypersar.signals.cold_start import ColdStartProjection
from hypersar.signals.feature import Feature
from hypersar.signals.history import Histories
from hypersar.signals.item_index import ItemIndex
from hypersar.signals.scorers.base import Scorer
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.signals.scorers.dot import as_product
from hypersar.signals.signal_set import SignalSet
from hypersar.text.analyser import Analyser
from hypersar.text.encodings import Encodings
from hypersar.text.index import TextIndex
from hypersar.text.keyphrases import Keyphrases
from hypersar.text.queries import QueryReader
from hypersar.util.vectors import are_nonzero


@dataclass(frozen=True, repr=False, eq=False)
class Ranker:
    """A fitted model's parts, and what follows from them. `pipeline.run` ranks with them.

    histories: The stored rows, with the catalogue.
    scorer: The trained model. There is none for `model=counts`, or for a catalogue alone.
    reader: Turns a query's text into keywords and terms.
    shows_seen: Whether the items that a person has stay in their rankings.
    priors: Each feature's weight in the first-stage score, by name.
    rerankers: One for "rec" and one for "search", if valid had enough rows of that kind.
    cold_start: Gives a vector to an item that the model was not trained on.
    encodings: The items' text as vectors, for the `semantic` signal and for `cold_start`.
    can_be_trained: Whether a full fit would learn more than an update counts.
    exact_up_to: The most items that are scanned, or None. A larger catalogue has an `item_index`.
    removed: The items that were withdrawn by name, and that a rollback must not list again.
    exact_stage: What scans in place of `ExactStage`, such as a GPU. It is not saved.
    """

    histories: Histories
    scorer: Scorer | None
    reader: QueryReader
    shows_seen: bool = False
    signals: SignalSet = field(default_factory=SignalSet)
    priors: dict[str, float] = field(default_factory=dict)
    rerankers: dict[str, Reranker] = field(default_factory=dict)
    cold_start: ColdStartProjection | None = None
    encodings: Encodings | None = None
    keyphrases: Keyphrases = field(default_factory=Keyphrases)
    reading: Reading = field(default_factory=Reading)
    can_be_trained: bool = True
    about: dict[str, Any] = field(default_factory=dict)
    exact_up_to: int | None = None
    removed: frozenset[str] = frozenset()
    item_index: ItemIndex | None = None
    exact_stage: Callable[..., FirstStage] | None = None

    def alone(self) -> "Ranker":
        """Return the trained model with no signals and no reranker."""
        reader = replace(self.reader, encoder=None)
        bare: dict[str, Any] = {"signals": SignalSet(), "priors": {}, "rerankers": {}}
        return replace(self, reader=reader, item_index=None, **bare)

    @property
    def log(self) -> Log:
        return self.histories.log

    @property
    def catalogue(self) -> Catalogue:
        return self.log.catalogue

    @property
    def users(self) -> Ids:
        return self.log.users

    @property
    def items(self) -> Ids:
        return self.log.items

    @property
    def analyser(self) -> Analyser:
        return self.reader.analyser

    @property
    def index(self) -> TextIndex | None:
        return self.reader.speller.index

    @property
    def popularity(self) -> np.ndarray:
        return self.histories.counted.popularity

    @property
    def counts_clicks(self) -> bool:
        return Clicks.tag in self.signals.by_tag

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.catalogue, self.analyser.html)

    @cached_property
    def critiquers(self) -> Critiquers:
        return Critiquers(self.scorer, self.keyphrases, self.histories)

    @cached_property
    def weights(self) -> dict[Feature, np.float32]:
        """As `priors`, by feature."""
        values = map(np.float32, self.priors.values())
        return dict(zip(self.signals.named(self.priors), values, strict=True))

    @cached_property
    def has_vector(self) -> np.ndarray:
        """Which items the scorer knows anything of: from training rows, or from their content."""
        known = self.histories.has_trained_rows
        if self.cold_start is not None and isinstance(self.scorer, CosineScorer):
            known |= are_nonzero(self.scorer.items)
        return known

    @cached_property
    def new_item_boost(self) -> np.ndarray:
        """What the rule for new items adds to each item's first-stage score."""
        prior = self.scorer.prior if self.signals and isinstance(self.scorer, CosineScorer) else 0
        return new_item_boosts(self.popularity, self.has_vector, prior) if prior else self._zeros()

    @cached_property
    def item_offsets(self) -> tuple[np.ndarray, ...]:
        """The part of the first-stage score that is the same for every rec, and every search.

        Each is [2, items]: for a request that the model can tell nothing of, and for any other.
        """
        features = self.signals.item_features.items()
        offsets = sum(
            (self.weights.get(one, 0) * values for one, values in features), self._zeros()
        )
        biases = product.biases if (product := as_product(self.scorer)) else 0
        both = np.array([offsets + np.log1p(self.popularity), offsets + biases], np.float32)
        return both + self.new_item_boost, both

    @cached_property
    def items_by_offset(self) -> tuple[np.ndarray, ...]:
        """For each row of `item_offsets`, the items from its greatest down."""
        return tuple(np.argsort(-one, kind="stable").astype(np.int32) for one in self.item_offsets)

    def item_number(self, item: str) -> int:
        number = self.items.number(item)
        if number < 0 or not self.catalogue.listed[number]:
            raise UnknownIdError(f"The model has no item {item!r}.")
        return number

    def titled(self, number: int) -> dict[str, str]:
        return {"item": self.items.names[number], "title": self.catalogue.titles[number]}

    def _zeros(self) -> np.ndarray:
        return np.zeros(len(self.items), np.float32)
