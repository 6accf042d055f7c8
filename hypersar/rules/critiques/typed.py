"""Critiques as people type them, in the terminal and on the page."""

import re
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

LIKES = {"more": True, "like": True, "less": False, "fewer": False, "dislike": False, "not": False}
VERB = re.compile(rf"({'|'.join(LIKES)})(?:\s+|$)(.*)", re.I | re.S | re.A)
# Text is cut at the first of these, and what is then no keyphrase at the second.
PARTINGS = re.compile(r"[,;]\s*(?:(?:and|but)\s+)?", re.I), re.compile(r"\s(?:and|but)\s", re.I)


class Typed(NamedTuple):
    """`liked` is None where no word says whether less or more is meant."""

    keyphrase: str
    liked: bool | None


def parse_critiques(text: str, is_known: Callable[[str], bool]) -> list[Typed]:
    """A word such as "less" holds until the next. A known keyphrase is never cut in two.

    >>> parse_critiques("Not pop, hip-hop and more acoustic", lambda keyphrase: False)
    ... # doctest: +NORMALIZE_WHITESPACE
    [Typed(keyphrase='pop', liked=False), Typed(keyphrase='hip-hop', liked=False),
     Typed(keyphrase='acoustic', liked=True)]
    """
    parts = [text]
    for parting in PARTINGS:
        whole = [is_known(_one(part, None, is_known).keyphrase) for part in parts]
        cut = (
            [part] if known else parting.split(part)
            for part, known in zip(parts, whole, strict=True)
        )
        parts = list(chain.from_iterable(cut))
    found: list[Typed] = []
    for part in filter(str.strip, parts):
        found.append(_one(part, found[-1].liked if found else None, is_known))
    return found


def _one(text: str, liked: bool | None, is_known: Callable[[str], bool]) -> Typed:
    said = VERB.fullmatch(text := text.strip())
    if said is None or (is_known(text) and not is_known(said[2])):
        return Typed(text, liked)
    return Typed(said[2], LIKES[said[1].lower()])
