"""What a typed word stands for, given the words of the catalogue and of the log."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from hypersar.data.log import Log
from hypersar.text.anonymity import is_shared
from hypersar.text.edits import NearTexts
from hypersar.text.index import SHORTEST_PREFIX, TextIndex, place_in, starting_with
from hypersar.text.terms import stem, terms
from hypersar.util.sparse import bag_matrix, columns_of

# Shorter words are one edit away from too many others.
ONE_EDIT_FROM, TWO_EDITS_FROM = 4, 8


@cache
def ordinary_words() -> frozenset[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker(language="en").word_frequency.dictionary)


@dataclass
class Speller:
    """`logged` are the sorted terms of the log's queries, with its number of `searches`.

    A typo is corrected only to a word of the catalogue, or to one of those that are `shown`.
    """

    logged: list[str] = field(default_factory=list)
    searches: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    shown: list[str] = field(default_factory=list)
    index: TextIndex | None = None
    popularity: np.ndarray | None = None

    @classmethod
    def of(cls, log: Log, index: TextIndex | None, keywords: Iterable[str] = ()) -> "Speller":
        """`keywords` are further words that may be shown."""
        spelt = [set(terms(text)) for text in log.queries]
        logged = sorted(set().union(*spelt))
        numbers = {term: number for number, term in enumerate(logged)}
        by_row = bag_matrix([[numbers[term] for term in own] for own in spelt], len(logged))[
            log.query
        ]
        shown = sorted({*itertools.compress(logged, is_shared(log, by_row)), *keywords})
        return cls(logged, by_row.sum(axis=0).astype(np.int64), shown, index, log.popularity)

    def in_log(self, term: str) -> bool:
        return place_in(self.logged, term) >= 0

    def in_catalogue(self, term: str) -> bool:
        """Whether an item has the term, in any form, spacing or length."""
        if self.index is None:
            return False
        is_prefix = len(term) >= SHORTEST_PREFIX and _begins(self.index.spellings, term)
        return self.index.number(term) >= 0 or is_prefix or len(self._halves(term)) > 1

    def correction(self, term: str) -> str | None:
        """Return the commonest of the nearest known words, if the term can only be a typo."""
        if len(term) < ONE_EDIT_FROM or sum(map(str.isdigit, term)) or self._is_known(term):
            return None
        near = self._near_words.within(1 if len(term) < TWO_EDITS_FROM else 2, term)
        if not near or term in ordinary_words():
            return None
        words = self._words
        return words[min((edits, -self._uses(words[n]), n) for n, edits in near)[-1]]

    def respaced(self, typed: list[str]) -> list[str]:
        """Part or join terms where titles do: "spiderman" is "spider man" if only that is known."""
        index, parts = self.index, [half for term in typed for half in self._halves(term)]
        spaced = parts[:1]
        for term in parts[1:]:
            joined = spaced[-1] + term
            if (
                index is not None
                and joined.isalpha()
                and place_in(index.spellings, joined) >= 0
                and index.pair(index.number(spaced[-1]), index.number(term)) < 0
            ):
                spaced[-1] = joined
            else:
                spaced.append(term)
        return spaced

    def _halves(self, term: str) -> list[str]:
        index = self.index
        if index is not None and index.number(term) < 0:
            for cut in range(1, len(term)):
                halves = [term[:cut], term[cut:]]
                if (
                    place_in(index.spellings, halves[0]) >= 0
                    and index.pair(*map(index.number, halves)) >= 0
                ):
                    return halves
        return [term]

    def _uses(self, word: str) -> float:
        """How many searched for a word, or chose an item that has it."""
        place = place_in(self.logged, word)
        uses = float(self.searches[place]) if place >= 0 else 0.0
        if self.index is not None and (number := self.index.number(word)) >= 0:
            items = columns_of(self.index.has, number)
            uses += len(items) + (0 if self.popularity is None else self.popularity[items].sum())
        return uses

    def _is_known(self, term: str) -> bool:
        begins_name = self.index is not None and _begins(self.index.names, term)
        logged = _begins(self.logged, term) or stem(term) in self._logged_stems
        return logged or begins_name or self.in_catalogue(term)

    @cached_property
    def _logged_stems(self) -> set[str]:
        return set(map(stem, self.logged))

    @cached_property
    def _words(self) -> list[str]:
        if self.index is None:
            return self.shown
        return self.shown + self.index.spellings

    @cached_property
    def _near_words(self) -> NearTexts:
        return NearTexts(enumerate(self._words))


def _begins(ordered: list[str], text: str) -> bool:
    span = starting_with(ordered, text)
    return span.stop > span.start
