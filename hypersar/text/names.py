"""The items that a query names: by title, by a title's prefix, with a slip, or by id."""

import re

import numpy as np

from hypersar.data.ids import Ids
from hypersar.text.index import TextIndex, starting_with
from hypersar.text.queries import Query
from hypersar.text.spelling import ONE_EDIT_FROM, ordinary_words

SLIPS_FROM, DIGITS = 6, re.compile(r"\d+")
# An id has none of the other features that a title has, and so counts for several titles.
BY_ID = 4.0


def named_by(
    query: Query, index: TextIndex, ids: Ids, may_be_a_slip: bool
) -> tuple[dict[int, float], dict[int, float]]:
    """Return the items whose whole name or id the query is, and those whose names it begins.

    The second has the root of the share of the name that was typed.
    """
    span = starting_with(index.names, query.name) if query.name else slice(0, 0)
    lengths, items = index.name_lengths[span], index.named_item[span]
    whole = items[lengths == len(query.name)].tolist()
    if may_be_a_slip and not len(items):
        whole = _nearly_named(query, index)
    # An item's shortest name comes last, and stands.
    order = np.argsort(-lengths, kind="stable")
    typed = np.sqrt(len(query.name) / lengths[order])
    named = dict.fromkeys(whole, 1.0) | dict.fromkeys(index.with_id(query.text, ids), BY_ID)
    return named, dict(zip(items[order].tolist(), typed.tolist(), strict=True))


def is_ordinary(query: Query) -> bool:
    """Whether all of the query's words are in an English dictionary."""
    return set(query.terms) <= ordinary_words()


def _nearly_named(query: Query, index: TextIndex) -> list[int]:
    """Return the items whose name this is in the other number, or but for a slip of one letter."""
    name = query.name
    if len(name) < ONE_EDIT_FROM:
        return []
    # Another number is another product.
    digits = DIGITS.findall(name)
    places = [p for p in index.one_edit_from(name) if DIGITS.findall(index.names[p]) == digits]
    is_slip = len(name) >= SLIPS_FROM and places and not is_ordinary(query)
    numbers = (name + "s", name.removesuffix("s"))
    return [int(index.named_item[p]) for p in places if is_slip or index.names[p] in numbers]
