"""The catalogue's text, indexed by stems, by pairs of them, by trigrams and by whole names."""

import bisect
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from hypersar.data.catalogue import Catalogue
from hypersar.text.analyser import Analyser
from hypersar.text.codes import code, possible_codes
from hypersar.text.documents import documents_of, with_changes
from hypersar.text.edits import NearTexts
from hypersar.text.index_tables import CODE_MARK, index_tables
from hypersar.text.markup import plain_title
from hypersar.text.terms import fold
from hypersar.util.sparse import columns_of, idf
from hypersar.util.top import top_k

SHORTEST_PREFIX, SHORTEST_STEM, COMPLETIONS = 3, 5, 20
FIRST_LOOK = 1000
LAST_LETTER = "\U0010ffff"


@dataclass
class TextIndex:
    """The tables have a column for each item, and a row for each of `stems`, `pairs` or `trigrams`.

    `bm25` lacks the factor `idf`. `has` is 1 for a stem in the title and ELSEWHERE_COVERS for any
    other, and `of_title` is a stem's share of the title's idf. `spellings` are the folded terms,
    with their `spelling_uses` and `spelling_stems`. They and `names` are sorted.
    """

    analyser: Analyser
    catalogue: Catalogue
    documents: pa.StructArray
    stems: list[str]
    idf: np.ndarray
    bm25: sp.csr_array
    has: sp.csr_array
    of_title: sp.csr_array
    pairs: np.ndarray
    has_pair: sp.csr_array
    trigrams: np.ndarray
    has_trigram: sp.csr_array
    spellings: list[str]
    spelling_uses: np.ndarray
    spelling_stems: np.ndarray
    names: list[str]
    named_item: np.ndarray

    @classmethod
    def of(
        cls, catalogue: Catalogue, analyser: Analyser, documents: pa.StructArray | None = None
    ) -> "TextIndex":
        documents = documents_of(catalogue, analyser) if documents is None else documents
        return cls(analyser, catalogue, documents, **index_tables(documents, catalogue, analyser))

    def updated(self, catalogue: Catalogue, changed: np.ndarray) -> "TextIndex":
        """Return a later catalogue's index. If only prices changed, say, it shares the tables."""
        documents = with_changes(self.documents, catalogue, changed, self.analyser)
        if documents is self.documents:
            before, after = (
                possible_codes(one.take(changed)) for one in (self.catalogue, catalogue)
            )
            if before == after:
                return replace(self, catalogue=catalogue)
        return TextIndex.of(catalogue, self.analyser, documents)

    @property
    def items(self) -> int:
        return self.has.shape[1]

    @cached_property
    def greatest_idf(self) -> float:
        """The idf of a word that no item has."""
        return float(idf(0, self.items))

    @cached_property
    def name_lengths(self) -> np.ndarray:
        return np.fromiter(map(len, self.names), np.int32, len(self.names))

    def number(self, term: str) -> int:
        """Return the number of a term's stem, or -1."""
        if (place := place_in(self.spellings, fold(term))) >= 0:
            return int(self.spelling_stems[place])
        return place_in(self.stems, self.analyser.stem(term))

    def stem(self, term: str) -> str:
        """Return a term's stem, which for one that items have does not depend on its marks."""
        number = self.number(term)
        return self.stems[number] if number >= 0 else self.analyser.stem(term)

    def title(self, item: int) -> str:
        title = self.catalogue.titles_of(np.array([item]))[0]
        return plain_title(title) if self.analyser.html else title

    def having_all(self, query_terms: list[str], among: slice = slice(None)) -> np.ndarray:
        """Return the items that have all these terms in any form, `among` those of the rarest."""
        numbers = list(map(self.number, query_terms))
        if min(numbers, default=-1) < 0:
            return np.zeros(0, np.int32)
        items, *others = sorted((columns_of(self.has, number) for number in numbers), key=len)
        items = items[among]
        for own in others:
            items = items[own.take(own.searchsorted(items), mode="clip") == items]
        return items

    def any_has_all(self, query_terms: list[str]) -> bool:
        parts = slice(FIRST_LOOK), slice(FIRST_LOOK, None)
        return any(len(self.having_all(query_terms, part)) for part in parts)

    def pair(self, first: int, second: int) -> int:
        """Return the number of a pair of stems that stand side by side in a title, or -1."""
        key = first * len(self.stems) + second
        place = int(self.pairs.searchsorted(key))
        found = min(first, second) >= 0 and place < len(self.pairs) and self.pairs[place] == key
        return place if found else -1

    def with_code(self, text: str) -> list[int]:
        """Return the item whose id the text is, or else those that have it as a code."""
        ids, spelt = self.catalogue.ids, code(text) or text.lower()
        found = ids.known([text, text.lower(), spelt]).tolist()[:1]
        return found or self.with_name(CODE_MARK + spelt).tolist()

    def with_name(self, name: str) -> np.ndarray:
        first = bisect.bisect_left(self.names, name)
        return self.named_item[first : bisect.bisect_right(self.names, name, first)]

    def near_names(self, edits: int, name: str) -> list[tuple[int, int]]:
        """Return the place in `names`, and the distance, of each that is a few edits from one."""
        near = self._near_names.within(edits, name)
        return [one for one in near if not self.names[one[0]].startswith(CODE_MARK)]

    @cached_property
    def _near_names(self) -> NearTexts:
        return NearTexts(self.names)

    def with_prefix(self, term: str) -> list[int]:
        """Return the stems of the commonest words that begin with a term."""
        span = starting_with(self.spellings, fold(term))
        best = top_k(self.spelling_uses[span], COMPLETIONS)
        return list(dict.fromkeys(self.spelling_stems[span][best].tolist()))

    def stems_of(self, term: str) -> list[int]:
        """Return a term's stem. One that no item has stands for the words that it begins, or else
        for those that its stem does: stemmers cut the forms of one word at different places.
        """
        if (number := self.number(term)) >= 0:
            return [number]
        found = self.with_prefix(term) if len(term) >= SHORTEST_PREFIX else []
        stem = self.analyser.stem(term)
        return found or (self.with_prefix(stem) if len(stem) >= SHORTEST_STEM else [])


def place_in(ordered: list[str], text: str) -> int:
    place = bisect.bisect_left(ordered, text)
    return place if place < len(ordered) and ordered[place] == text else -1


def starting_with(ordered: list[str], text: str) -> slice:
    return slice(bisect.bisect_left(ordered, text), bisect.bisect_left(ordered, text + LAST_LETTER))


def begins_any(ordered: list[str], text: str) -> bool:
    span = starting_with(ordered, text)
    return span.stop > span.start
