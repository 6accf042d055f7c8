"""The parts of a fitted model, which `path.py` takes requests through."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hypersar.critiquing.base import Method
from hypersar.critiquing.methods import method_named
from hypersar.data.catalogue import Catalogue
from hypersar.data.ids import Ids
from hypersar.data.log import Log
from hypersar.data.reading import Reading
from hypersar.ranking.blend import Blend
from hypersar.ranking.filters import Filters
from hypersar.ranking.request import Request, UnknownIdError
from hypersar.signals.base import Signal
from hypersar.signals.context import NO_ITEMS, Context, Histories
from hypersar.signals.placing import Placer
from hypersar.signals.scorers.base import Scorer
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.text.index import TextIndex
from hypersar.text.keyphrases import Keyphrases
from hypersar.text.queries import Query, QueryReader


@dataclass(frozen=True, repr=False, eq=False)
class Ranker:
    """`returns` says whether the items that a person has stay in their rankings.

    `signals` has None for a signal that was asked for and that the log could not give.
    """

    histories: Histories
    scorer: Scorer | None
    reader: QueryReader
    returns: bool = False
    signals: dict[str, Signal | None] = field(default_factory=dict)
    blend: Blend = field(default_factory=Blend)
    placer: Placer | None = None
    keyphrases: Keyphrases = field(default_factory=Keyphrases)
    reading: Reading = field(default_factory=Reading)
    about: dict[str, Any] = field(default_factory=dict)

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
    def index(self) -> TextIndex | None:
        return self.reader.speller.index

    @cached_property
    def filters(self) -> Filters:
        return Filters(self.catalogue)

    @cached_property
    def placed(self) -> np.ndarray:
        """Which items the scorer knows anything of: from training rows, or from their content."""
        trained = self.log.item[self.histories.trained]
        placed = np.bincount(trained, minlength=len(self.items)) > 0
        if self.placer is not None and isinstance(self.scorer, CosineScorer):
            placed |= self.scorer.directions.any(axis=1)
        return placed

    @property
    def popularity(self) -> np.ndarray:
        return self.histories.counted.popularity

    @cached_property
    def log_popularity(self) -> np.ndarray:
        return np.log1p(self.popularity)

    def context(self, request: Request, query: Query | None = None) -> Context:
        user = -1 if request.user is None else self.users.number(request.user)
        given = self.items.known(request.history) if len(request.history) else NO_ITEMS
        query = self.reader.read(request.query) if query is None else query
        return self.histories.context(user, query, given, self.placed)

    def item_number(self, item: str) -> int:
        number = self.items.number(item)
        if number < 0 or not self.catalogue.listed[number]:
            raise UnknownIdError(f"The model has no item {item!r}.")
        return number

    def titled(self, number: int) -> dict[str, str]:
        return {"item": self.items.names[number], "title": self.catalogue.titles[number]}

    @cached_property
    def _critiquers(self) -> dict[str, Method]:
        return {}

    def critiquer(self, method: str) -> Method:
        if method not in self._critiquers:
            kind = method_named(method)
            self._critiquers[method] = kind(self.scorer, self.keyphrases, self.histories)
        return self._critiquers[method]
