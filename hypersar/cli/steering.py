"""The options by which `recommend` and `critique` filter, steer and count a ranking."""

import argparse
import logging
from typing import Any

from hypersar.ranking.request import Ranking
from hypersar.rules.conditions import parse_where
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import print_table

logger = logging.getLogger(__name__)


def parse_with_rules(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    group = parser.add_argument_group("filters and rules", "The first four are repeatable.")
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    conditions = "such as colour=red, brand!=Acme, 'price<=40' or 'released>=2024-01-31'"
    group.add_argument("--where", metavar="CONDITION", help=conditions, **repeatable)
    group.add_argument(
        "--boost",
        nargs="+",
        metavar=("FACTOR", "CONDITION"),
        help="multiply the odds of the items that meet these; under 1 buries",
        **repeatable,
    )
    group.add_argument("--pin", metavar="ITEM=PLACE", help="put an item there", **repeatable)
    group.add_argument("--facets", metavar="ATTRIBUTE", help="count its values", **repeatable)
    group.add_argument("--group-by", metavar="ATTRIBUTE", help="one item for each of its values")
    group.add_argument("--diversity", type=float, metavar="D", help="0 to 1: fewer like titles")
    group.add_argument("--sort", metavar="ATTRIBUTE", help="such as price, or -price for downwards")
    group.add_argument("--matches-only", action="store_true", help="no items that only fill a list")
    # argparse would take "-price" for an option.
    joined: list[str] = []
    for text in arguments:
        is_value = joined[-1:] == ["--sort"] and not text.startswith("--")
        joined.append(f"{joined.pop()}={text}" if is_value else text)
    return parser.parse_args(joined)


def rules_of(options: argparse.Namespace) -> dict[str, Any]:
    """Return them as arguments of `Model.recommend`."""
    plain = ("facets", "group_by", "diversity", "sort", "matches_only")
    return {name: getattr(options, name) for name in plain} | {
        "where": parse_where(options.where),
        "boost": [_boost(*typed) for typed in options.boost],
        "pin": dict(map(_pin, options.pin)),
    }


def print_counts(ranking: Ranking) -> None:
    logger.info("%s %s in all.", f"{ranking.total:,}", "matching" if ranking.is_search else "items")
    for name, counts in ranking.to_dict()["facets"].items():
        print_table([name, "items"], map(list, counts.items()))


def _boost(factor: str, *conditions: str) -> dict[str, Any]:
    try:
        by = float(factor)
    except ValueError:
        conditions = ()
    if not conditions:
        raise HypersarError("--boost takes a factor and then conditions, as in 2 'margin>=0.4'.")
    return {"by": by, "where": parse_where(conditions)}


def _pin(typed: str) -> tuple[str, int]:
    item, _, place = typed.rpartition("=")
    if not (item and place.strip().isdecimal()):
        raise HypersarError(f"--pin takes an item and its place, as in sku-9=1, not {typed!r}.")
    return item, int(place)
