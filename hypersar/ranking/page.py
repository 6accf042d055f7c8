"""A request's own rules, in their turn: matches only, boost, sort, group, diversity, pin."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from hypersar.ranking.request import Request
from hypersar.rules import diversity
from hypersar.rules.boost import Boosted, by_score
from hypersar.rules.columns import Column, Columns
from hypersar.rules.conditions import marked, meeting
from hypersar.rules.facets import facet
from hypersar.rules.group import one_of_each, without_groups_of
from hypersar.rules.listing import Entries, Listing, Relevance, first
from hypersar.rules.pin import with_pins
from hypersar.rules.sort import in_order_of, ranks_by
from hypersar.rules.steering import Steering
from hypersar.signals.history import NO_ITEMS

# Gives a mark for each eligible item that matches. That costs a count, so it is called when needed.
Matching = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Page:
    """The results from the first to the end of a request's page.

    total, facets: As they are reported. moved: What rules did to each item of the page, in words.
    """

    entries: Entries
    total: int | None = None
    facets: dict[str, dict[Any, int]] = field(default_factory=dict)
    moved: dict[int, list[str]] = field(default_factory=dict)

    def facts(self, names: np.ndarray) -> dict[str, Any]:
        """Return these as fields of a `Ranking`, given the items' ids."""
        moved = {names[item]: said for item, said in self.moved.items() if said}
        return {"total": self.total, "facets": self.facets, "moved": moved}


class Rules:
    """A `steering`, as it bears on one catalogue. The requests of a batch share it."""

    def __init__(self, columns: Columns, steering: Steering) -> None:
        self.steering, self.catalogue = steering, columns.catalogue
        ids, group_by, sort = self.catalogue.ids, steering.group_by, steering.sort
        self.boosts = [
            Boosted(_boosted(columns, one.where, one.items), one.by) for one in steering.boost
        ]
        self.pins = {
            ids.number(item): n for item, n in steering.pin.items() if ids.number(item) >= 0
        }
        self.groups: Column | None = columns[group_by].groups if group_by else None
        self.ranks = ranks_by(columns, sort, steering.where) if sort else None
        self.facets = {
            name: partial(facet, columns, name, steering.where) for name in steering.facets
        }

    def page(self, request: Request, relevance: Relevance, matching: Matching) -> Page:
        steering, depth = self.steering, request.offset + request.k
        among = matching() if steering.matches_only else relevance.eligible
        pinned = np.array([item for item in self.pins if among[item]], np.int64)
        scored, others = by_score(relevance, self.boosts), self._without(pinned, among)
        if steering.diversity and not steering.sort:
            entries = self._first(scored, others, matching, diversity.needed_for(depth))
            strength, is_match = steering.diversity * relevance.unit, matching()[entries.items]
            order = diversity.diversified(entries, is_match, self.catalogue, strength, depth)
            entries, climbs = entries[order], (order - np.arange(len(order))).tolist()
            rises = dict(zip(entries.items.tolist(), climbs, strict=True))
        else:
            entries, rises = self._first(scored, others, matching, depth), {}
        if len(pinned):
            own = first(scored, marked(len(among), [pinned]), len(pinned))
            entries = with_pins(entries, own, self.pins)[:depth]
        shown = entries.items[request.offset :].tolist() if steering.reorders else []
        moved = {item: self._moved(item, rises.get(item, 0), matching) for item in shown}
        return Page(entries, *self.counted(matching, pinned), moved)

    def _first(
        self, listing: Listing, among: np.ndarray, matching: Matching, count: int
    ) -> Entries:
        """Return the first of the marked items, sorted and one to a group if that is asked."""
        count = min(count, len(among))
        if self.ranks is not None:
            listing = in_order_of(self.ranks, matching(), listing)
        if self.groups is None:
            return first(listing, among, count)
        return one_of_each(self.groups, listing, among, matching(), count)

    def counted(
        self, matching: Matching, pinned: np.ndarray = NO_ITEMS
    ) -> tuple[int | None, dict[str, dict[Any, int]]]:
        """Return how many of the results match, and the facets."""
        facets = {name: count(matching()) for name, count in self.facets.items()}
        if not self.steering.total:
            return None, facets
        others = self._without(pinned, matching())
        results = others if self.groups is None else self.groups.counts(others)
        return int(np.count_nonzero(results) + matching()[pinned].sum()), facets

    def _without(self, pinned: np.ndarray, among: np.ndarray) -> np.ndarray:
        """A pinned item stands for its group."""
        if not len(pinned):
            return among
        if self.groups is None:
            return among & ~marked(len(among), [pinned])
        return without_groups_of(self.groups, pinned, among)

    def _moved(self, item: int, rise: int, matching: Matching) -> list[str]:
        steering, groups = self.steering, self.groups
        if item in self.pins:
            return [f"Pinned to place {self.pins[item]}"]
        said = [
            f"{'Lifted' if by > 1 else 'Lowered'} by a boost of ×{by:g}"
            for marks, by in self.boosts
            if marks[item] and by != 1
        ]
        if steering.sort and matching()[item]:
            said.append(f"Sorted by {steering.sort.removeprefix('-')}")
        if groups and len(groups.having(groups.value[item], groups.value[item] + 1)) > 1:
            said.append(f"First of its group by {steering.group_by}")
        return [*said, f"Moved {'up' if rise > 0 else 'down'} for diversity"] if rise else said


def _boosted(columns: Columns, where: Any, items: Any) -> np.ndarray:
    if items is None:
        return meeting(columns, where)
    marks = marked(len(columns.catalogue), [columns.catalogue.ids.known(items)])
    return marks & meeting(columns, where) if where else marks
