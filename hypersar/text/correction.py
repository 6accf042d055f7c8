"""Correct a query: word by word, or as a whole to the name of an item, whichever is likelier.

"bob dlan" is "bob plan" word by word, but no item has both of those, and many chose Bob Dylan.
"""

import math
import re
from collections.abc import Container

from hypersar.text.index import TextIndex, starting_with
from hypersar.text.spelling import SLIP, Speller
from hypersar.text.terms import compact, fold, terms, undecorated
from hypersar.text.tokenise import MAX_KEYWORDS, WORD, normalise, words

# How likely a name is to be left unfinished.
UNFINISHED = 0.25
# From these lengths on, a name may have one slip, and two.
SHORTEST_NAME, LONG_NAME = 5, 10
# A number or a term this short is a size or a model, and another one is another product.
DIGITS, LONGEST_LABEL = re.compile(r"\d+"), 2


def correct(text: str, speller: Speller, keywords: Container[str]) -> tuple[str, dict[str, str]]:
    """Return the likeliest reading of a query, and each typo with what it was read as.

    `keywords` are the model's. One that the log does not have came from elsewhere, and stands.
    """
    typos, edits = dict[str, str](), 0
    for word in words(text)[:MAX_KEYWORDS]:
        own = terms(word)
        if len(own) == 1 and (word not in keywords or speller.searched_by(own[0])):
            reading, needed = speller.correction(own[0])
            typos, edits = typos | ({word: reading} if needed else {}), edits + needed
    by_word = WORD.sub(lambda one: typos.get(one[0], one[0]), normalise(text)) if typos else text
    typed = terms(text)
    if (index := speller.index) is None or not _may_be_a_slip(typed, speller, index):
        return by_word, typos
    likelihood, title = max(_near_titles(typed, speller, index), default=(0.0, ""))
    if not title or likelihood <= _likelihood(terms(by_word), speller, index) * SLIP**edits:
        return by_word, typos
    return title, _differences(words(text), words(title))


def _may_be_a_slip(typed: list[str], speller: Speller, index: TextIndex) -> bool:
    """What finds an item as it stands is no slip, and nor is a lone word in common use."""
    name = compact(typed)
    if len(name) < SHORTEST_NAME or index.any_has_all(speller.query_terms(typed)):
        return False
    if len(index.with_name(name)):
        return False
    return len(typed) > 1 or not speller.analyser.is_common(typed[0])


def _near_titles(typed: list[str], speller: Speller, index: TextIndex) -> list[tuple[float, str]]:
    name, found = compact(typed), []
    labels = {fold(term) for term in typed if len(term) <= LONGEST_LABEL}
    for place, edits in index.near_names(1 if len(name) < LONG_NAME else 2, name):
        near = index.names[place]
        title = index.title(index.named_item[place])
        plain = undecorated(title)
        title = plain if compact(terms(plain)) == near else title
        if DIGITS.findall(near) == DIGITS.findall(name) and labels <= {*map(fold, terms(title))}:
            found.append((speller.demand(index.with_name(near)) * SLIP**edits, title))
    return found


def _likelihood(reading: list[str], speller: Speller, index: TextIndex) -> float:
    """Return about how many people would mean these terms: together, as a start, or by chance."""
    everyone = index.items + speller.popularity.sum()
    shares = ((speller.uses(one) + speller.analyser.is_common(one)) / everyone for one in reading)
    begun = index.named_item[starting_with(index.names, compact(reading))]
    return (
        speller.demand(index.having_all(reading))
        + min(map(speller.searched_by, reading))
        + UNFINISHED * speller.demand(begun)
        + everyone * math.prod(shares)
    )


def _differences(typed: list[str], meant: list[str]) -> dict[str, str]:
    if len(typed) != len(meant):
        return {" ".join(typed): " ".join(meant)}
    pairs = zip(typed, meant, strict=True)
    return {one: other for one, other in pairs if compact(terms(one)) != compact(terms(other))}
