"""Critiques as people type them, in the terminal and on the page."""

import re
from collections.abc import Callable
from typing import NamedTuple

LIKES = {"more": True, "like": True, "less": False, "fewer": False, "dislike": False, "not": False}
VERB = re.compile(rf"({'|'.join(LIKES)})(?:\s+|$)(.*)", re.I | re.S | re.A)
PARTING = re.compile(
    rf"[,;]\s*(?:(?:and|but)\s+)?|\s(?:and|but)\s+(?=(?:{'|'.join(LIKES)})\s)", re.I
)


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
    if is_known((whole := _one(text, None, is_known)).keyphrase):
        return [whole]
    found: list[Typed] = []
    for part in filter(str.strip, PARTING.split(text)):
        found.append(_one(part, found[-1].liked if found else None, is_known))
    return found


def _one(text: str, liked: bool | None, is_known: Callable[[str], bool]) -> Typed:
    said = VERB.fullmatch(text := text.strip())
    if said is None or (is_known(text) and not is_known(said[2])):
        return Typed(text, liked)
    return Typed(said[2], LIKES[said[1].lower()])
