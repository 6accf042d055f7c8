"""The catalogue's text, indexed by stems, by pairs of them, by trigrams and by whole names."""

import bisect
import itertools
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from hypersar.data.catalogue import Catalogue
from hypersar.data.ids import Ids
from hypersar.text.attributes import labels
from hypersar.text.edits import NearTexts
from hypersar.text.terms import compact, names, stem, terms
from hypersar.text.trigrams import index_trigrams
from hypersar.util.sparse import bag_matrix, count_pairs, idf, scale_rows
from hypersar.util.sparse_rows import as_csr

K1, B = 1.2, 0.75
# What a word outside the title counts for, in BM25 and in covering a query.
ELSEWHERE, ELSEWHERE_COVERS = 0.3, 0.8
SHORTEST_PREFIX, COMPLETIONS = 3, 20
LAST_LETTER, ID_MARK = "\U0010ffff", "\0"


@dataclass
class TextIndex:
    """The tables have a column for each item, and a row for each of `stems`, `pairs` or `trigrams`.

    `bm25` lacks the factor `idf`. `has` is 1 for a stem in the title, and `of_title` is that
    stem's share of the title's idf. `spellings` and `names` are sorted.
    """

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
    spelling_items: np.ndarray
    names: list[str]
    named_item: np.ndarray

    @classmethod
    def of(cls, catalogue: Catalogue) -> "TextIndex":
        listed, count = catalogue.listed.tolist(), len(catalogue)
        titles = [terms(t) if on else [] for t, on in zip(catalogue.titles, listed, strict=True)]
        others = [
            terms(" ".join([description, *values])) if on and (description or values) else []
            for description, values, on in zip(
                catalogue.texts("description"), labels(catalogue), listed, strict=True
            )
        ]
        uses = Counter(itertools.chain.from_iterable(titles + others))
        spellings = sorted(uses)
        stems = sorted({stem(term) for term in spellings})
        of_stem = {name: number for number, name in enumerate(stems)}
        numbers = {term: of_stem[stem(term)] for term in spellings}
        in_title, elsewhere = (
            bag_matrix([[numbers[term] for term in text] for text in texts], len(stems))
            for texts in (titles, others)
        )
        pairs, has_pair = _pairs(in_title)
        for matrix in (in_title, elsewhere):
            matrix.sum_duplicates()
        counts = in_title + ELSEWHERE * elsewhere
        having = np.bincount(counts.indices, minlength=len(stems))
        stem_idf = idf(having, count)
        titled = (
            (name, item)
            for item, title_terms in enumerate(titles)
            if title_terms
            for name in names(catalogue.titles[item], title_terms)
        )
        # An id with capitals is also found in any other case.
        spelt = (
            (ID_MARK + name.lower(), item)
            for item, name in enumerate(catalogue.ids.names)
            if name != name.lower()
        )
        named = sorted([*titled, *spelt])
        return cls(
            stems,
            stem_idf,
            as_csr(_saturated(counts).T),
            as_csr(in_title.sign().maximum(ELSEWHERE_COVERS * elsewhere.sign()).T),
            as_csr(scale_rows(sp.csr_array(in_title.sign() * stem_idf)).T),
            pairs,
            has_pair,
            *index_trigrams([compact(title) for title in titles]),
            spellings,
            np.array([uses[term] for term in spellings], np.int64),
            [name for name, _ in named],
            np.array([item for _, item in named], np.int32),
        )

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
        return place_in(self.stems, stem(term))

    def pair(self, first: int, second: int) -> int:
        """Return the number of a pair of stems that stand side by side in a title, or -1."""
        code = first * len(self.stems) + second
        place = int(self.pairs.searchsorted(code))
        found = min(first, second) >= 0 and place < len(self.pairs) and self.pairs[place] == code
        return place if found else -1

    def with_id(self, text: str, ids: Ids) -> list[int]:
        """Return the item whose id the text is, in any letter case."""
        place = place_in(self.names, ID_MARK + text.lower())
        found = ids.known([text, text.lower()]).tolist()
        return (found or ([int(self.named_item[place])] if place >= 0 else []))[:1]

    def one_edit_from(self, name: str) -> list[int]:
        """Return the places in `names` of those that are one edit from a name."""
        return [place for place, _ in self._near_names.within(1, name)]

    @cached_property
    def _near_names(self) -> NearTexts:
        return NearTexts(one for one in enumerate(self.names) if not one[1].startswith(ID_MARK))

    def with_prefix(self, term: str) -> list[int]:
        """Return the stems of the commonest words that begin with a term."""
        span = starting_with(self.spellings, term)
        best = np.argsort(-self.spelling_items[span], kind="stable")[:COMPLETIONS] + span.start
        return list(dict.fromkeys(self.number(self.spellings[place]) for place in best))

    def stems_of(self, term: str) -> list[int]:
        """Return a term's stem. A term that no item has stands for the words that it begins."""
        if (number := self.number(term)) >= 0:
            return [number]
        return self.with_prefix(term) if len(term) >= SHORTEST_PREFIX else []


def place_in(ordered: list[str], text: str) -> int:
    place = bisect.bisect_left(ordered, text)
    return place if place < len(ordered) and ordered[place] == text else -1


def starting_with(ordered: list[str], text: str) -> slice:
    return slice(bisect.bisect_left(ordered, text), bisect.bisect_left(ordered, text + LAST_LETTER))


def _pairs(in_order: sp.csr_array) -> tuple[np.ndarray, sp.csr_array]:
    count, stems = in_order.shape
    item, numbers = np.repeat(np.arange(count), np.diff(in_order.indptr)), in_order.indices
    beside = item[1:] == item[:-1]
    codes = (numbers[:-1].astype(np.int64) * stems + numbers[1:])[beside]
    pairs, pair = np.unique(codes, return_inverse=True)
    return pairs, as_csr(count_pairs(pair, item[1:][beside], (len(pairs), count)).sign())


def _saturated(counts: sp.csr_array) -> sp.csr_array:
    lengths = counts.sum(axis=1)
    usual = lengths[lengths > 0].mean() if lengths.any() else 1
    relative = np.repeat(lengths / usual, np.diff(counts.indptr))
    weights = counts.copy()
    weights.data = counts.data / (counts.data + K1 * (1 - B + B * relative))
    return weights
