"""What a typed word stands for, given the words of the catalogue and of the log.

Correction is a noisy channel: a reading is as likely as it is used, times SLIP for each edit.
"""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hypersar.data.log import Log
from hypersar.text.analyser import Analyser
from hypersar.text.anonymity import is_shared
from hypersar.text.edits import NearTexts
from hypersar.text.index import TextIndex, begins_any, place_in, starting_with
from hypersar.text.terms import fold, letter_pairs, terms
from hypersar.util.sparse import bags_of, columns_of, one_hot

SLIP = 0.03
# A slip in a word's first letter is this much rarer: "kpop" is not "pop".
AT_THE_START = 0.1
# Shorter words are one edit away from too many others.
ONE_EDIT_FROM, TWO_EDITS_FROM = 4, 8
REMEMBERED_WORDS = 2**16


@dataclass
class Speller:
    """`logged` are the sorted, folded terms of the log's queries, which so many `people` used.

    A typo is corrected only to a word of the catalogue or the synonyms, or to one that is `shown`.
    """

    logged: list[str] = field(default_factory=list)
    people: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    shown: list[str] = field(default_factory=list)
    popularity: np.ndarray = field(default_factory=lambda: np.zeros(0))
    analyser: Analyser = field(default_factory=Analyser)
    index: TextIndex | None = None

    @classmethod
    def of(
        cls, log: Log, analyser: Analyser, index: TextIndex | None, keywords: Iterable[str] = ()
    ) -> "Speller":
        """`keywords` are further words that may be shown."""
        written, has_term = bags_of(list(map(terms, log.queries)))
        logged = sorted(set(map(fold, written)))
        numbers = np.array([place_in(logged, fold(term)) for term in written], int)
        by_query = (has_term @ one_hot(numbers, len(logged))).sign()
        by_row, person = by_query[log.query], log.person
        people = (by_row.T @ one_hot(person, person.max(initial=0) + 1)).sign().sum(axis=1)
        shown = sorted({*itertools.compress(logged, is_shared(log, by_row)), *map(fold, keywords)})
        return cls(logged, people.astype(np.int64), shown, log.popularity, analyser, index)

    def searched_by(self, term: str) -> int:
        """Return how many people have searched for a term."""
        place = place_in(self.logged, fold(term))
        return int(self.people[place]) if place >= 0 else 0

    def in_catalogue(self, term: str) -> bool:
        """Whether an item has the term, in any form, spacing or length, or it has synonyms."""
        if self.index is None:
            return False
        is_synonym = term in self.analyser.synonyms
        return bool(is_synonym or self.index.stems_of(term) or len(self._halves(term)) > 1)

    def correction(self, term: str) -> tuple[str, int]:
        """Return a term's likeliest reading, which may be itself, and the edits that it takes."""
        if len(self._corrected) > REMEMBERED_WORDS:
            self._corrected.clear()
        return self._corrected.get(term) or self._corrected.setdefault(term, self._correction(term))

    @cached_property
    def _corrected(self) -> dict[str, tuple[str, int]]:
        # An lru_cache would refer back to the speller, and keep its index until a full collection.
        return {}

    def _correction(self, term: str) -> tuple[str, int]:
        typed, analyser = fold(term), self.analyser
        begins_name = self.index is not None and begins_any(self.index.names, typed)
        if len(term) < ONE_EDIT_FROM or any(map(str.isdigit, term)) or begins_name:
            return term, 0
        if self.in_catalogue(term) or analyser.is_common(term):
            return term, 0
        most = 1 if len(term) < TWO_EDITS_FROM else 2
        near = [(self._words[n], edits) for n, edits in self._near_words.within(most, typed)]
        # As typed, it may be another form of a word of the log, or the start of one.
        begun = self.people[starting_with(self.logged, typed)].sum()
        own = max(begun, self._people_by_stem[analyser.stem(term)], analyser.is_ordinary(term))
        readings = [(self._likelihood(word, edits, typed), word, edits) for word, edits in near]
        likelihood, word, edits = max(readings, default=(0.0, term, 0))
        return (word, edits) if likelihood > own and edits else (term, 0)

    def _likelihood(self, word: str, edits: int, typed: str) -> float:
        slips = SLIP**edits * (1 if word[0] == typed[0] else AT_THE_START)
        return max(self.uses(word), 1) * slips

    def uses(self, term: str) -> float:
        """How many people searched for a term, or chose an item that has it."""
        uses = float(self.searched_by(term))
        if self.index is not None and (number := self.index.number(term)) >= 0:
            uses += self.demand(columns_of(self.index.has, number))
        return uses

    def demand(self, items: np.ndarray) -> float:
        """How many people chose these items, and one more for each."""
        return float(len(items) + self.popularity[items].sum())

    def query_terms(self, typed: list[str]) -> list[str]:
        """Return what the index is asked for: terms as titles space them, and concepts."""
        return self.analyser.query_terms(self._respaced(typed))

    def _respaced(self, typed: list[str]) -> list[str]:
        """Part or join terms where titles do: "spiderman" is "spider man" if only that is known."""
        index, parts = self.index, [half for term in typed for half in self._halves(term)]
        spaced = parts[:1]
        for term in parts[1:]:
            joined = spaced[-1] + term
            if (
                index is not None
                and joined.isalpha()
                and not letter_pairs([spaced[-1], term])
                and place_in(index.spellings, fold(joined)) >= 0
                and index.pair(index.number(spaced[-1]), index.number(term)) < 0
            ):
                spaced[-1] = joined
            else:
                spaced.append(term)
        return spaced

    def _halves(self, term: str) -> list[str]:
        index, is_synonym = self.index, term in self.analyser.synonyms
        if index is not None and index.number(term) < 0 and not is_synonym:
            for cut in range(1, len(term)):
                halves = [term[:cut], term[cut:]]
                if (
                    place_in(index.spellings, fold(halves[0])) >= 0
                    and index.pair(*map(index.number, halves)) >= 0
                ):
                    return halves
        return [term]

    @cached_property
    def _people_by_stem(self) -> Counter[str]:
        found = Counter[str]()
        for term, people in zip(self.logged, self.people.tolist(), strict=True):
            found[self.analyser.stem(term)] += people
        return found

    @cached_property
    def _words(self) -> list[str]:
        of_items = [] if self.index is None else self.index.spellings
        return self.shown + of_items + sorted(self.analyser.synonyms.words)

    @cached_property
    def _near_words(self) -> NearTexts:
        return NearTexts(self._words)
