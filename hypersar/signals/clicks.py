"""What people chose after this query, after those spelt like it, and after its words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.signals.base import Signal, Sources
from hypersar.signals.batch import Batch, Context
from hypersar.signals.candidates import Hits, Threshold
from hypersar.signals.estimates import LIKELY, MEDIUM_DAYS, SHORT_DAYS, decayed_weights, shrunk
from hypersar.signals.feature import Feature
from hypersar.text.anonymity import is_shared
from hypersar.text.index import place_in
from hypersar.text.logged_queries import LoggedQueries
from hypersar.text.queries import Query
from hypersar.text.trigrams import index_trigrams, most_alike, trigram_shares
from hypersar.util.postings import as_postings
from hypersar.util.sparse import count_pairs, one_hot
from hypersar.util.sparse_rows import SparseRows

# So many queries that are spelt alike lend their clicks, each by its likeness to this power.
NEAR_QUERIES, SHARPNESS = 10, 4

SEARCHES = Feature("searches", "log of the query's votes")
CLICKS = Feature(
    "clicks",
    "its share of the query's votes",
    prior=3,
    retrieves=True,
    reason="Often chosen after this search",
    reason_above=0.1,
)
RECENT_CLICKS = Feature(f"clicks, {MEDIUM_DAYS} days", "the same, with time decay", 3)
LATEST_CLICKS = Feature(f"clicks, {SHORT_DAYS} days", "the same, at a shorter half-life", 6)
NEARBY = Feature("clicks nearby", "its recent shares of queries spelt alike", retrieves=True)
LATEST_NEARBY = Feature(f"clicks nearby, {SHORT_DAYS} days", "the same, at a shorter half-life")
BY_WORD = Feature("clicks by word", "its mean share of the votes of the query's words")
WORDS_CLICKED = Feature("words clicked", "the share of the words after which two people chose it")
BY_NEW_WORD = Feature("clicks by new word", "as by word, for words that are new since the fit", 12)


@dataclass
class Clicks(Signal):
    """Matrices of the log's queries, or of their stems, by items.

    names: The queries, compact and sorted. `searches` has their numbers of votes, and `trigrams`
        and `has_trigram` index them.
    ever, recent, latest: Each item's share of a query's votes: plain, and at two half-lives.
    by_stem: The same for each of `stems`.
    after_stem: 1 where an item was chosen after a stem more than once, as one click may be a stray.
    shared: 1 where enough people chose an item after a query for that to be told to others.
    new_words: For the stems that were mostly searched for since the fit, if there are any.
    """

    tag = "clicks"
    features = (
        *(SEARCHES, CLICKS, RECENT_CLICKS, LATEST_CLICKS, NEARBY, LATEST_NEARBY),
        *(BY_WORD, WORDS_CLICKED, BY_NEW_WORD),
    )
    is_personal, decays, counts_searches = False, True, True
    names: list[str]
    searches: np.ndarray
    trigrams: np.ndarray
    has_trigram: sp.csr_array
    ever: sp.csr_array
    recent: sp.csr_array | None
    latest: sp.csr_array | None
    stems: list[str]
    by_stem: sp.csr_array
    after_stem: sp.csr_array
    shared: sp.csr_array
    new_words: sp.csr_array | None

    @classmethod
    def fit(cls, sources: Sources) -> "Clicks | None":
        log = sources.votes
        if not log.is_search.any():
            return None
        names, name = sources.queries.names, sources.queries.name
        name_of_row = np.where(log.is_search, name[log.query], -1)

        def counted(weights: np.ndarray | None) -> sp.csr_array:
            return count_pairs(name_of_row, log.item, (len(names), len(log.items)), weights)

        votes, recent, latest = counted(None), None, None
        if log.dated and log.is_timed:
            # The latest click alone would otherwise choose what a quiet query returns.
            recent, latest = (
                _shares(counted(decayed_weights(log, days)) * (votes > 1))
                for days in (MEDIUM_DAYS, SHORT_DAYS)
            )
        stems, has_stem = sources.queries.stems.tolist(), sources.queries.has_stem.T
        by_stem = _shares(has_stem @ log.query_items)
        return cls(
            list(names),
            votes.sum(axis=1),
            *index_trigrams([f"<{text}>" for text in names]),
            _shares(counted(log.relative_weight)),
            recent,
            latest,
            stems,
            by_stem,
            as_postings(has_stem @ log.query_counts > 1),
            _shared_choices(log, name_of_row, votes.shape),
            _new_words(sources, has_stem, by_stem),
        )

    def retrieve(self, batch: Batch) -> Hits:
        if not batch.is_search:
            return {}
        own = self._numbers(batch)
        same = SparseRows.of_bags(
            [{n: 1.0} if n >= 0 else {} for n in own.tolist()], len(self.names)
        )
        near, words = self._near(batch.queries, own), self._words(batch)
        products = {
            CLICKS: (same, self.ever),
            RECENT_CLICKS: (same, self.recent),
            LATEST_CLICKS: (same, self.latest),
            NEARBY: (near, self.ever if self.recent is None else self.recent),
            LATEST_NEARBY: (near, self.latest),
            BY_WORD: (words, self.by_stem),
            WORDS_CLICKED: (words, self.after_stem),
            BY_NEW_WORD: (words, self.new_words),
        }
        return {
            feature: batch.product(queries, matrix) if queries is words else queries @ matrix
            for feature, (queries, matrix) in products.items()
            if matrix is not None
        }

    def compute(self, batch: Batch, items: np.ndarray) -> dict[Feature, np.ndarray]:
        if not batch.is_search:
            return {}
        own = self._numbers(batch)
        return {SEARCHES: np.log1p(self.searches[own] * (own >= 0))[:, None]}

    def reason(self, feature: Feature, context: Context, item: int, titles: np.ndarray) -> str:
        """Give the reason only if several people made that choice."""
        query = place_in(self.names, context.query.name)
        return feature.reason if self.shared[query, item] else ""

    def matches(self, batch: Batch, hits: Hits) -> list[Threshold]:
        return [Threshold(hits[CLICKS], 0), Threshold(hits[WORDS_CLICKED], LIKELY)]

    def _numbers(self, batch: Batch) -> np.ndarray:
        return np.array([place_in(self.names, query.name) for query in batch.queries])

    def _words(self, batch: Batch) -> SparseRows:
        bags = []
        for query in batch.queries:
            numbers = [place_in(self.stems, batch.index.stem(term)) for term in query.terms]
            bags.append({number: 1 / len(numbers) for number in numbers if number >= 0})
        return SparseRows.of_bags(bags, len(self.stems))

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.array([len(name) for name in self.names], np.float32)

    def _near(self, queries: list[Query], own: np.ndarray) -> SparseRows:
        """Weigh the nearest other queries by the Dice coefficient of their trigrams."""
        names = [query.name for query in queries]
        shares = trigram_shares([f"<{name}>" for name in names], self.trigrams)
        lengths = np.array(list(map(len, names)), np.float32)
        best, likeness = most_alike(
            shares, lengths, self.has_trigram, self._lengths, own, NEAR_QUERIES
        )
        weights = (likeness**SHARPNESS * np.log1p(self.searches[best])).astype(np.float32)
        starts = np.arange(len(queries) + 1) * NEAR_QUERIES
        near = SparseRows(starts, best.ravel().astype(np.int32), weights.ravel(), len(self.names))
        return near.where(near.columns >= 0)


def _shares(counts: sp.sparray) -> sp.csr_array:
    return as_postings(sp.diags_array(shrunk(1, counts.sum(axis=1))) @ counts)


def _shared_choices(log: Log, query: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    """Return queries by items, with 1 for the pairs that pass the anonymity gate."""
    choice, pairs = pd.factorize(query * shape[1] + log.item)
    pairs = pairs[is_shared(log, one_hot(np.where(query >= 0, choice, -1), len(pairs)))]
    return count_pairs(pairs // shape[1], pairs % shape[1], shape)


def _new_words(
    sources: Sources, has_stem: sp.csc_array, shares: sp.csr_array
) -> sp.csr_array | None:
    """Clicks are all that is known of a word that the model was not trained on.

    An item gets the root of its share of the best item's clicks, times the share of the word's
    people who came since the fit. The first of those counts for nothing.
    """
    since = sources.since_fit
    if not since.is_search.any():
        return None
    own, stems = LoggedQueries.of(since.queries, sources.index), pd.Index(sources.queries.stems)
    lately = (own.has_stem @ one_hot(stems.get_indexer(own.stems), len(stems))).T
    novelty = shrunk((_people(since, lately) - 1).clip(0), _people(sources.votes, has_stem))
    best = shares.max(axis=1).toarray().ravel().clip(1e-12)
    return as_postings(sp.diags_array(novelty / np.sqrt(best)) @ shares.sqrt())


def _people(log: Log, has_stem: sp.csc_array) -> np.ndarray:
    person = log.person
    by_query = count_pairs(log.query, person, (len(log.queries), person.max() + 1))
    return (has_stem @ by_query).sign().sum(axis=1)
