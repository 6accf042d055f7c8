"""What people chose after this query, after those spelt like it, and after its words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import MIN_PEOPLE, Log
from hypersar.signals.base import Evidence, PerRequest, Signal, Sources, faded
from hypersar.signals.context import Contexts
from hypersar.text.index import TextIndex, place_in
from hypersar.text.queries import Query
from hypersar.text.terms import compact, stem, terms
from hypersar.text.trigrams import index_trigrams, shared_trigrams
from hypersar.util.lines import Lines, as_table
from hypersar.util.sparse import bag_matrix, count_pairs

RECENT_DAYS, LATEST_DAYS = 5, 0.5
# Rows added under each share, so that one click is not a certainty.
DOUBT = 0.5
ALIKE_QUERIES, SHARPNESS = 10, 4


@dataclass
class Clicks(Signal):
    """The tables give each item's share of the rows of each of `names`, or of `stems`.

    `names` are the log's queries, compact and sorted, and `searches` their numbers of rows.
    `after_stem` marks the items chosen after a stem more than once, as one click may be a stray.
    `new_words` is for the stems that were mostly searched for since the fit, if there are any.
    """

    tag = "clicks"
    counts_searches = True
    fades = True
    reads_only_the_query = True
    names: list[str]
    searches: np.ndarray
    ever: sp.csr_array
    recent: sp.csr_array | None
    latest: sp.csr_array | None
    letters: np.ndarray
    has_letters: sp.csr_array
    stems: list[str]
    by_stem: sp.csr_array
    after_stem: sp.csr_array
    new_words: sp.csr_array | None

    @classmethod
    def count(cls, sources: Sources) -> "Clicks | None":
        log = sources.votes
        if not log.is_search.any():
            return None
        spelt = [terms(text) for text in log.queries]
        names, name = np.unique(np.array([compact(t) for t in spelt], object), return_inverse=True)
        name_of_row = np.where(log.is_search, name[log.query], -1)

        def counted(weights: np.ndarray) -> sp.csr_array:
            return count_pairs(name_of_row, log.item, (len(names), len(log.items)), weights)

        ever, trends = counted(log.relative_weight), log.dated and log.is_timed
        # The latest click alone would otherwise choose what a quiet query returns.
        is_seconded = counted(np.ones(len(log))) > 1
        recent, latest = (
            _shares(counted(faded(log, days)) * is_seconded) if trends else None
            for days in (RECENT_DAYS, LATEST_DAYS)
        )
        stems = sorted({stem(term) for query in spelt for term in query})
        has_stem = _has_stem(log, stems)
        by_stem = _shares(has_stem @ log.query_items), as_table(has_stem @ log.query_counts > 1)
        new_words = _new_words(log, sources.since_fit, stems, by_stem[0])
        searches = np.bincount(name_of_row[log.is_search], minlength=len(names))
        letters = index_trigrams([f"<{text}>" for text in names])
        return cls(
            list(names),
            searches,
            _shares(ever),
            recent,
            latest,
            *letters,
            stems,
            *by_stem,
            new_words,
        )

    def evidence(self, contexts: Contexts, index: TextIndex) -> dict[str, Evidence]:
        if not contexts.is_search:
            return {}
        own = np.array([place_in(self.names, query.name) for query in contexts.queries])
        same = Lines.of_bags([{n: 1.0} if n >= 0 else {} for n in own.tolist()], len(self.names))
        alike, words = self._alike(contexts.queries, own), self._words(contexts.queries)
        searches = np.log1p(self.searches[own] * (own >= 0)).astype(np.float32)
        found: dict[str, Evidence] = {
            "searches": PerRequest(searches),
            "clicks": same @ self.ever,
            "clicks nearby": alike @ (self.ever if self.recent is None else self.recent),
            "clicks by word": words @ self.by_stem,
            "words clicked": words @ self.after_stem,
        }
        if self.recent is not None and self.latest is not None:
            found["recent clicks"], found["latest clicks"] = same @ self.recent, same @ self.latest
            found["latest clicks nearby"] = alike @ self.latest
        if self.new_words is not None:
            found["clicks by new word"] = words @ self.new_words
        return found

    def _words(self, queries: list[Query]) -> Lines:
        bags = []
        for query in queries:
            numbers = [place_in(self.stems, stem(term)) for term in query.terms]
            bags.append({number: 1 / len(numbers) for number in numbers if number >= 0})
        return Lines.of_bags(bags, len(self.stems))

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.array([len(name) for name in self.names], np.float32)

    def _alike(self, queries: list[Query], own: np.ndarray) -> Lines:
        """Weigh the nearest other queries by the Dice likeness of their trigrams."""
        shared = shared_trigrams([f"<{q.name}>" for q in queries], self.letters, self.has_letters)
        rows = shared.rows
        length = np.array([len(query.name) for query in queries], np.float32)[rows]
        dice = (2 * shared.values * length / (length + self._lengths[shared.columns])).clip(0, 1)
        best, likeness = shared.having(dice * (shared.columns != own[rows])).best(ALIKE_QUERIES)
        weights = (likeness**SHARPNESS * np.log1p(self.searches[best])).astype(np.float32)
        starts = np.arange(len(queries) + 1) * ALIKE_QUERIES
        lines = Lines(starts, best.ravel().astype(np.int32), weights.ravel(), len(self.names))
        return lines.where(lines.columns >= 0)


def _has_stem(log: Log, stems: list[str]) -> sp.csc_array:
    """Return stems by the log's queries."""
    bags = [sorted({place_in(stems, stem(term)) for term in terms(text)}) for text in log.queries]
    return bag_matrix(bags, len(stems)).T


def _new_words(log: Log, since: Log, stems: list[str], shares: sp.csr_array) -> sp.csr_array | None:
    """Clicks are all that is known of a word that the model was not trained on.

    An item gets the root of its share of the best item's clicks, times the share of the word's
    people who came since the fit. The first of those counts for nothing.
    """
    if not since.is_search.any():
        return None
    new, every = (_people(one, stems) for one in (since, log))
    best = shares.max(axis=1).toarray().ravel().clip(1e-12)
    return as_table(
        sp.diags_array((new - 1).clip(0) / (every + MIN_PEOPLE) / best**0.5) @ shares.sqrt()
    )


def _people(log: Log, stems: list[str]) -> np.ndarray:
    person = log.person
    by_query = count_pairs(log.query, person, (len(log.queries), person.max() + 1))
    return (_has_stem(log, stems) @ by_query).sign().sum(axis=1)


def _shares(counts: sp.sparray) -> sp.csr_array:
    return as_table(sp.diags_array(1 / (counts.sum(axis=1) + DOUBT)) @ counts)
