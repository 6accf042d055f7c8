"""The words that a query rules out: `drill -dewalt`, `mug not red`, `mug -"dark red"`."""

import numpy as np
import regex

from hypersar.text.index import TextIndex
from hypersar.text.spelling import Speller
from hypersar.text.terms import STOP_WORDS, compact, letter_pairs, terms

QUOTES = '"“”„«»'
OPERATOR = regex.compile(
    rf"(?<!\S)(?:[-−](?=[{QUOTES}\p{{L}}])|(?P<not>not)\s+)"
    rf"(?P<what>[{QUOTES}][^{QUOTES}]*[{QUOTES}]|\S+)",
    regex.I,
)
# In a question or a longer sentence, "not" is a word like any other.
LONGEST_WITH_NOT = 8
MOST_EXCLUSIONS, TITLES_READ = 16, 100


def split_exclusions(text: str, index: TextIndex) -> tuple[str, list[str]]:
    """Return what a query asks for, and each word or phrase that no result is to have."""
    is_prose = len(text.split()) > LONGEST_WITH_NOT or "?" in text
    reads_not = index.analyser.language == "en" and not is_prose
    found = [
        one
        for one in OPERATOR.finditer(text)
        if not one["not"] or (reads_not and one["what"].lower() not in STOP_WORDS)
    ][:MOST_EXCLUSIONS]
    if not found or _quotes_a_title(text, found, index):
        return text, []
    for one in reversed(found):
        text = text[: one.start()] + text[one.end() :]
    return " ".join(text.split()), [one["what"].strip(QUOTES + ",.") for one in found]


def items_with(excluded: str, speller: Speller, index: TextIndex) -> np.ndarray:
    """Return the items that have a word or a phrase: as typed, or as a search would read it."""
    typed = terms(excluded)
    readings = typed + letter_pairs(typed), speller.query_terms(typed)
    return np.concatenate(list(map(index.having_all, readings)))


def _quotes_a_title(text: str, operators: list[regex.Match], index: TextIndex) -> bool:
    """Whether an item has the query's words, and its title the same operators: "Not Afraid"."""
    typed = [compact(terms(one[0])) for one in operators]
    *first, last = terms(text)
    # The last word may be unfinished.
    for item in index.having_all(first if index.number(last) < 0 else [*first, last])[:TITLES_READ]:
        own = [compact(terms(one[0])) for one in OPERATOR.finditer(index.title(item))]
        if all(any(other.startswith(one) for other in own) for one in typed):
            return True
    return False
