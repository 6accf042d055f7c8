"""A model's signals, asked as one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hypersar.signals.base import SIGNALS, Signal, Sources
from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Hits
from hypersar.signals.estimates import LIKELY
from hypersar.signals.feature import Feature
from hypersar.util.errors import HypersarError
from hypersar.util.top import PADDING


@dataclass(frozen=True)
class SignalSet:
    """`by_tag` has None for a signal that was asked for, and that the log could not give yet."""

    by_tag: dict[str, Signal | None] = field(default_factory=dict)

    def fitted(self, sources: Sources, tags: Iterable[str] | None = None) -> "SignalSet":
        """Fit all of the signals again, or those of some `tags`."""
        chosen = self.by_tag if tags is None else tags
        return SignalSet(self.by_tag | {tag: SIGNALS[tag].fit(sources) for tag in chosen})

    def __iter__(self) -> Iterator[Signal]:
        return (signal for signal in self.by_tag.values() if signal is not None)

    def __bool__(self) -> bool:
        return bool(self.by_tag)

    @cached_property
    def owners(self) -> dict[Feature, type[Signal]]:
        """Each declared feature's signal."""
        owners = {one: SIGNALS[tag] for tag in self.by_tag for one in SIGNALS[tag].features}
        names = [feature.name for feature in owners]
        if twice := {name for name in names if names.count(name) > 1}:
            raise HypersarError(f"Two features are named {twice.pop()!r}. Rename one.")
        return owners

    def named(self, names: Iterable[str]) -> list[Feature]:
        known = {feature.name: feature for feature in self.owners}
        try:
            return [known[name] for name in names]
        except KeyError as error:
            raise HypersarError(
                f"None of the model's signals declares the feature {error}."
            ) from None

    @cached_property
    def item_features(self) -> dict[Feature, np.ndarray]:
        return self._declared({k: v for signal in self for k, v in signal.item_features().items()})

    def retrieve(self, batch: Batch) -> Hits:
        hits: Hits = {}
        for signal in self:
            if signal.is_personal or len(batch.by_query[0]) == len(batch):
                hits |= signal.retrieve(batch)
            else:
                distinct, places = batch.by_query
                hits |= {k: rows.take(places) for k, rows in signal.retrieve(distinct).items()}
        return self._declared(hits)

    def compute(self, batch: Batch, items: np.ndarray) -> dict[Feature, np.ndarray]:
        """Return all features but the hits, for the [B, C] items."""
        found = {feature: values[items] for feature, values in self.item_features.items()}
        for signal in self:
            found |= signal.compute(batch, items)
        return self._declared(found)

    def are_named(self, batch: Batch, hits: Hits, items: np.ndarray) -> np.ndarray:
        """Return which of a search's [B, C] items it names. The surest signal decides."""
        found = np.zeros(items.shape, bool)
        for signal in self:
            found |= signal.name_probability(batch, hits, items) > LIKELY
        return found & (items != PADDING)

    def _declared(self, values: dict) -> dict:
        if unknown := values.keys() - self.owners.keys():
            raise HypersarError(
                f"A signal gave {unknown.pop()!r}, which is not a `Feature` in its `features`."
            )
        return values
