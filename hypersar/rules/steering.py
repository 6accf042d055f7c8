"""The rules that a request brings, and what it wants counted."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from hypersar.data.ids import as_id, as_ids
from hypersar.util.errors import HypersarError

LIMITS = {"boosts": 20, "pins": 1_000, "pinned_place": 100_000, "facets": 20}


@dataclass(frozen=True)
class Boost:
    """Multiplies `by` the odds of the items that meet `where`, and are among `items` if given."""

    by: float
    where: Mapping[str, Any]
    items: Sequence[str] | None

    @classmethod
    def of(cls, given: Any) -> "Boost":
        if not isinstance(given, Mapping) or given.keys() - {"by", "where", "items"}:
            raise HypersarError('A boost is a dict such as {"where": {"brand": "Acme"}, "by": 2}.')
        by, where, items = given.get("by"), given.get("where"), given.get("items")
        if not (_is_number(by) and 0 < by <= sys.float_info.max):  # type: ignore[operator]
            raise HypersarError(
                f'A boost\'s "by" must be a number over 0, not {by!r}. To hide items, use where.'
            )
        where = {} if where is None else where
        if not isinstance(where, Mapping) or (not where and items is None):
            raise HypersarError(
                'A boost needs "where", a dict of conditions, or a list of "items".'
            )
        return cls(by, where, None if items is None else as_ids(items))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Steering:
    """`Model.recommend` documents these. By default nothing is done or counted.

    `where` is the request's filter. Only the variants that meet it are sorted by and counted.
    """

    boost: Sequence[Boost] = ()
    pin: Mapping[str, int] = field(default_factory=dict)
    group_by: str | None = None
    diversity: float = 0.0
    sort: str | None = None
    matches_only: bool = False
    total: bool = False
    facets: Sequence[str] = ()
    where: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        boost: Any = None,
        pin: Any = None,
        group_by: Any = None,
        diversity: Any = None,
        sort: Any = None,
        matches_only: Any = False,
        total: Any = True,
        facets: Any = None,
    ) -> "Steering":
        """Check what a caller gave. None stands for no rule."""
        if diversity is not None and not (_is_number(diversity) and 0 <= diversity <= 1):
            raise HypersarError(f"diversity must be a number from 0 to 1, not {diversity!r}.")
        for rule, name in {"group_by": group_by, "sort": sort}.items():
            if not isinstance(name, str | None):
                raise HypersarError(f"{rule} takes the name of one attribute, not {name!r}.")
        boosts = boost if isinstance(boost, list | tuple) else [] if boost is None else [boost]
        return cls(
            list(map(Boost.of, _within("boosts", boosts))),
            _pins({} if pin is None else pin),
            group_by or None,
            float(diversity or 0),
            sort or None,
            bool(matches_only),
            bool(total),
            () if facets is None else _within("facets", list(dict.fromkeys(as_ids(facets)))),
        )

    @property
    def reorders(self) -> bool:
        """Whether the page may be other than the best items by their scores."""
        rules = self.boost, self.pin, self.group_by, self.diversity, self.sort, self.matches_only
        return any(rules)


def _pins(given: Any) -> dict[str, int]:
    if not isinstance(given, Mapping):
        raise HypersarError('pin is a dict of items and their places, such as {"sku-9": 1}.')
    pinned: dict[int, str] = {}
    for item, place in _within("pins", given).items():
        if not (_is_number(place) and 1 <= place <= LIMITS["pinned_place"] and place % 1 == 0):
            raise HypersarError(
                f"A pin's place is a whole number from 1 to {LIMITS['pinned_place']:,}, "
                f"not {place!r}."
            )
        if place in pinned:
            raise HypersarError(f"{pinned[place]!r} and {item!r} are both pinned to place {place}.")
        pinned[int(place)] = as_id(item)
    return {item: place for place, item in sorted(pinned.items())}


def _within(limit: str, given: Any) -> Any:
    if len(given) > LIMITS[limit]:
        raise HypersarError(
            f"There are {len(given):,} {limit}, and the limit is {LIMITS[limit]:,}."
        )
    return given


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
