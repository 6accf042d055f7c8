"""Lexical search: how well each item's own text matches the query."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hypersar.signals.base import Signal, Sources
from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Hits, Threshold
from hypersar.signals.estimates import LIKELY
from hypersar.signals.feature import Feature
from hypersar.signals.intent import intent_of_new_stems, tally_intent
from hypersar.text.index import TextIndex
from hypersar.text.names import begun_by, named_by
from hypersar.text.queries import Query
from hypersar.text.trigrams import trigram_shares
from hypersar.util.sparse_rows import SparseRows

# A title may have up to this share of a query's trigrams by chance.
CHANCE_TRIGRAMS = 0.6
# Any few of a name's trigrams lead to it, so a large catalogue's are read only in part.
TRIGRAM_BUDGET = 0.15
# Fewer letters than this stand in many a word by chance.
TELLING_LETTERS = 6
# The log odds of an answer, as scripts/constants/matches.py fits them: an intercept, and weights
# for coverage, that over the best item's, having more than one word, and an unknown word's share.
MATCH_WEIGHTS = (-4.4, 2.0, 4.7, 2.3, -2.8)

BM25 = Feature("bm25", "BM25 over stems, out of the most that the query could get", retrieves=True)
COVERAGE = Feature("query coverage", "the share of the query's idf that the item has")
TITLE_COVERAGE = Feature("title coverage", "the share of the title's idf that the query has")
LAST_WORD = Feature("last word", "whether the item has the query's last word")
LAST_PREFIX = Feature("last word's prefix", "whether it has a word that the last one begins")
BIGRAMS = Feature("bigrams", "the share of the query's pairs of words that the title has")
TRIGRAMS = Feature("trigrams", "the share of the query's trigrams in the title", retrieves=True)
NAME = Feature("name", "whether the query is its title or its id", retrieves=True)
NAME_PREFIX = Feature("name's prefix", "how much of its title the query is the start of")
# Only these count in the first-stage score, so that "rock" is not matched with Kid Rock.
BY_INTENT = {
    feature: Feature(
        f"{feature.name} × intent",
        "the same, by navigational intent",
        prior,
        nominates=feature not in (COVERAGE, TRIGRAMS),
    )
    for feature, prior in {BM25: 16, COVERAGE: 6, TRIGRAMS: 3, NAME: 6, NAME_PREFIX: 4}.items()
}
INTENT = Feature("intent", "how often the query's words are in the chosen item's text")
QUERY_LENGTH = Feature("query length", "log of the number of the query's words")
FREQUENCY = Feature("document frequency", "log of the number of items with the query's words")
ORDINARY = Feature("ordinary words", "whether the query is all dictionary words")


class Term(NamedTuple):
    """A query's term: the stems that it stands for, its idf, its share of all idf, its intent."""

    stems: list[int]
    idf: float
    share: float
    intent: float


@dataclass
class Text(Signal):
    """Matches a query with the text index, and holds the navigational intent of the log's words.

    `stem_intent` is for each of `stems` that was searched for, and `name_intent` for each whole
    query of `names`. Any other stem has `new_stem_intent`.
    """

    tag = "text"
    features = (
        *(BM25, COVERAGE, TITLE_COVERAGE, LAST_WORD, LAST_PREFIX, BIGRAMS, TRIGRAMS),
        *(NAME, NAME_PREFIX, *BY_INTENT.values(), INTENT, QUERY_LENGTH, FREQUENCY, ORDINARY),
    )
    is_personal, counts_searches = False, True
    stems: list[str]
    stem_intent: np.ndarray
    names: list[str]
    name_intent: np.ndarray
    new_stem_intent: float

    def __post_init__(self) -> None:
        self._of_stem = dict(zip(self.stems, self.stem_intent.tolist(), strict=True))
        self._of_name = dict(zip(self.names, self.name_intent.tolist(), strict=True))

    @classmethod
    def fit(cls, sources: Sources) -> "Text":
        of_stems, of_names = tally_intent(sources)
        new_stem_intent = intent_of_new_stems(of_stems, sources.index)
        return cls(*of_stems.intents(), *of_names.intents(), new_stem_intent)

    def retrieve(self, batch: Batch) -> Hits:
        if not batch.is_search:
            return {}
        weighed = [self._weigh(query, batch.index) for query in batch.queries]
        return _by_words(weighed, batch) | self._by_name(batch, _intents(weighed))

    def compute(self, batch: Batch, items: np.ndarray) -> dict[Feature, np.ndarray]:
        if not batch.is_search:
            return {}
        distinct, places = batch.by_query
        weighed = [self._weigh(query, batch.index) for query in distinct.queries]
        starts, is_ordinary = batch.index.has.indptr, batch.index.analyser.is_ordinary
        having = [sum(starts[s + 1] - starts[s] for t in own for s in t.stems) for own in weighed]
        found = {
            INTENT: _intents(weighed),
            QUERY_LENGTH: np.log1p(list(map(len, weighed))),
            FREQUENCY: np.log1p(having),
            ORDINARY: np.array([all(map(is_ordinary, query.terms)) for query in distinct.queries]),
        }
        return {feature: values[places, None] for feature, values in found.items()}

    def matches(self, batch: Batch, hits: Hits) -> list[Threshold]:
        """The odds of an answer grow with coverage, so they are even at some floor of it."""
        best, one_word, unknown = self.match_inputs(batch, hits)
        intercept, plain, relative, for_more, for_unknown = MATCH_WEIGHTS
        lacking, slope = -intercept - for_unknown * unknown, plain + relative / best
        floor = np.minimum(lacking / slope, np.maximum((lacking - for_more) / slope, one_word))
        by_name = (NAME, NAME_PREFIX, BY_INTENT[TRIGRAMS])
        return [Threshold(hits[COVERAGE], floor), *(Threshold(hits[f], LIKELY) for f in by_name)]

    def match_inputs(self, batch: Batch, hits: Hits) -> tuple[np.ndarray, ...]:
        """Return, for each query, the best item's coverage, the most that any one word could give,
        and the share of a word that no item has.
        """
        weighed = [self._weigh(query, batch.index) for query in batch.queries]
        total = np.array([sum(term.idf for term in own) or 1 for own in weighed])
        unknown = [
            max((term.share for term in own if not term.stems), default=0) for own in weighed
        ]
        best = hits[COVERAGE].top(1)[1][:, 0].clip(1e-9)
        return best, batch.index.greatest_idf / total, np.array(unknown)

    def name_probability(self, batch: Batch, hits: Hits, items: np.ndarray) -> np.ndarray:
        """Words of a title name its item unless the log shows that people mean others by them."""
        stem, known = batch.index.stem, self._of_stem
        intents = [[known.get(stem(term), 1.0) for term in query.terms] for query in batch.queries]
        intent = np.array([[np.mean(own or 0)] for own in intents])
        by_words = intent * hits[COVERAGE].at(items) * (hits[TITLE_COVERAGE].at(items) > 0)
        by_name = (
            hits[one].at(items) for one in (NAME, BY_INTENT[NAME_PREFIX], BY_INTENT[TRIGRAMS])
        )
        return np.maximum.reduce([by_words, *by_name]).clip(max=1)

    def _weigh(self, query: Query, index: TextIndex) -> list[Term]:
        """A term that stands for no stem weighs as much as the rarest, and dilutes the rest."""
        stems = list(map(index.stems_of, query.terms))
        idfs = [float(index.idf[own].min()) if own else index.greatest_idf for own in stems]
        total = sum(idfs)
        return [
            Term(own, idf, idf / total, self._of_stem.get(index.stem(term), self.new_stem_intent))
            for term, own, idf in zip(query.terms, stems, idfs, strict=True)
        ]

    def _by_name(self, batch: Batch, word_intent: np.ndarray) -> Hits:
        """Match each query as one string, with no spaces."""
        queries, index = batch.queries, batch.index
        intent = np.array([self._of_name.get(query.name, 1.0) for query in queries], np.float32)
        named = [named_by(q, index, q.name not in self._of_name) for q in queries]
        name = SparseRows.of_bags(named, index.items)
        prefix = begun_by([query.name for query in queries], index)
        shares = trigram_shares([query.name for query in queries], index.trigrams)
        trigrams = batch.product(shares, index.has_trigram, TRIGRAM_BUDGET)
        telling = trigrams.saturated(CHANCE_TRIGRAMS)
        length = np.array([min(len(query.name) / TELLING_LETTERS, 1) ** 2 for query in queries])
        return {
            TRIGRAMS: trigrams,
            NAME: name,
            NAME_PREFIX: prefix,
            BY_INTENT[TRIGRAMS]: telling.scaled(length * word_intent * intent**0.5),
            BY_INTENT[NAME]: name.scaled(intent),
            BY_INTENT[NAME_PREFIX]: prefix.scaled(intent),
        }


def _intents(weighed: list[list[Term]]) -> np.ndarray:
    return np.array([sum(term.share * term.intent for term in own) for own in weighed], np.float32)


def _by_words(weighed: list[list[Term]], batch: Batch) -> Hits:
    """Match each query stem by stem."""
    index, shares, intended, last, prefixed, bigrams = batch.index, [], [], [], [], []
    for query, own in zip(batch.queries, weighed, strict=True):
        shares.append(Counter[int]())
        intended.append(Counter[int]())
        for term in own:
            shares[-1].update(dict.fromkeys(term.stems, term.share))
            intended[-1].update(dict.fromkeys(term.stems, term.share * term.intent))
        last.append(dict.fromkeys(own[-1].stems if own else [], 1.0))
        prefixed.append(dict.fromkeys(index.with_prefix(query.terms[-1]) if own else [], 1.0))
        firsts = [term.stems[0] if term.stems else -1 for term in own]
        beside = map(index.pair, firsts, firsts[1:])
        bigrams.append({pair: 1 / (len(own) - 1) for pair in beside if pair >= 0})
    by_share, by_intent, by_last, by_prefix = (
        SparseRows.of_bags(bags, len(index.stems)) for bags in (shares, intended, last, prefixed)
    )
    by_presence, product = by_share.with_values(np.ones_like(by_share.values)), batch.product
    return {
        BM25: product(by_share, index.bm25),
        COVERAGE: product(by_share, index.has).saturated(),
        TITLE_COVERAGE: product(by_presence, index.of_title),
        LAST_WORD: product(by_last, index.has).saturated(),
        LAST_PREFIX: product(by_prefix, index.has).saturated(),
        BIGRAMS: product(SparseRows.of_bags(bigrams, len(index.pairs)), index.has_pair),
        BY_INTENT[BM25]: product(by_intent, index.bm25).saturated(),
        BY_INTENT[COVERAGE]: product(by_intent, index.has).saturated(),
    }
