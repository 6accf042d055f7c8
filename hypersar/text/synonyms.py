"""Words and phrases that mean the same, from a file in Solr's format.

    couch, sofa, settee
    xmas, x mas => christmas

What a phrase of a query stands for is a concept: a set of phrases. It is one more term of each item
that has any of those, so it has one idf, and a rare synonym counts for no more than a common one.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from hypersar.text.terms import terms
from hypersar.util.errors import HypersarError

ARROW, SEPARATOR = re.compile(r"(?<!\\)=>"), re.compile(r"(?<!\\)[,;\t]")
CONCEPT_MARK = "\1"
Phrase = tuple[str, ...]


class Synonyms:
    """Some rules, with their phrases compared by `stem`. `words` are all the terms in them."""

    def __init__(self, rules: Iterable[str], stem: Callable[[str], str]) -> None:
        self.stem, self.words = stem, set[str]()
        meanings: dict[Phrase, set[Phrase]] = {}
        for sides in map(_sides, rules):
            self.words.update(term for side in sides for phrase in side for term in phrase)
            stemmed = [{tuple(map(stem, phrase)) for phrase in side} for side in sides]
            for phrase in stemmed[0]:
                meanings.setdefault(phrase, set()).update(stemmed[-1])
        concepts = sorted({tuple(sorted(own)) for own in meanings.values()})
        term_of = {concept: f"{CONCEPT_MARK}{number}" for number, concept in enumerate(concepts)}
        self.in_queries = {typed: term_of[tuple(sorted(own))] for typed, own in meanings.items()}
        self.in_items: dict[Phrase, list[str]] = {}
        for concept, term in term_of.items():
            for phrase in concept:
                self.in_items.setdefault(phrase, []).append(term)
        self._longest = max(map(len, [*self.in_queries, *self.in_items]), default=0)
        self._stems = set(map(stem, self.words))

    def __contains__(self, term: str) -> bool:
        """Whether a rule has the term, in any form."""
        return self.stem(term) in self._stems

    def concepts(self, item_terms: list[str]) -> list[str]:
        """Return a term for each concept that an item's text has."""
        stems = tuple(map(self.stem, item_terms)) if self._longest else ()
        phrases = (one for start in range(len(stems)) for one in self._from(start, stems))
        return [concept for phrase in phrases for concept in self.in_items.get(phrase, ())]

    def replaced(self, query_terms: list[str]) -> list[str]:
        """Put a concept in the place of each phrase that has a rule. The longest goes first."""
        if not self._longest:
            return query_terms
        stems, found, start = tuple(map(self.stem, query_terms)), [], 0
        while start < len(stems):
            phrase = next((one for one in self._from(start, stems) if one in self.in_queries), ())
            found.append(self.in_queries.get(phrase, query_terms[start]))
            start += len(phrase) or 1
        return found

    def _from(self, start: int, stems: Phrase) -> Iterator[Phrase]:
        return (
            stems[start:end] for end in range(min(start + self._longest, len(stems)), start, -1)
        )


def read_synonyms(path: Path) -> list[str]:
    """Return a file's rules. A comment, and a line of one phrase, say nothing."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise HypersarError(f"Could not read text.synonyms as UTF-8 text: {error}") from error
    rules = []
    for number, line in enumerate(map(str.strip, lines), 1):
        sides = [] if line.startswith("#") else _sides(line)
        if len(sides) > 2 or (len(sides) == 2 and not all(sides)):
            raise HypersarError(f"Line {number} of {path} needs one =>, with words on each side.")
        if sum(map(len, sides)) > 1:
            rules.append(line)
    if not rules:
        raise HypersarError(f"{path} has no synonyms. Part them with commas, as in: couch, sofa")
    return rules


def _sides(rule: str) -> list[list[list[str]]]:
    """Return the terms of each phrase of each side of a rule."""
    sides = (SEPARATOR.split(side) for side in ARROW.split(rule))
    return [[own for one in side if (own := terms(re.sub(r'[\\"]', "", one)))] for side in sides]
