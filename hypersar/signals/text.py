"""How well each item's own text answers the query."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from hypersar.data.ids import Ids
from hypersar.data.log import Log
from hypersar.signals.base import Evidence, PerRequest, Signal, Sources
from hypersar.signals.context import Contexts
from hypersar.text.index import TextIndex, place_in, starting_with
from hypersar.text.queries import Query
from hypersar.text.spelling import BEGINNINGS_FROM, ONE_EDIT_FROM, ordinary_words
from hypersar.text.terms import compact, stem, terms
from hypersar.text.trigrams import shared_trigrams
from hypersar.util.lines import Lines
from hypersar.util.sparse import columns_of

ENDINGS, SLIPS_FROM, DIGITS = 20, 6, re.compile(r"\d+")
# An id has none of the other evidence that a title has.
BY_ID = 4.0
# Under this share, common letters are chance.
TELLING_LETTERS = 0.6


class Term(NamedTuple):
    """A query's term: the stems that it stands for, and its share of the query's rarity."""

    stems: list[int]
    share: float
    trust: float


@dataclass
class Text(Signal):
    """A word such as "rock" is far more often a description than a name.

    So `stem_trust` and `name_trust` hold, for what the log has searched for, how often the item
    chosen had it in its text. Evidence that is called "meant" is weighed by that. A stem that was
    never searched for has `unseen_trust`.
    """

    tag = "text"
    counts_searches = True
    reads_only_the_query = True
    stems: list[str]
    stem_trust: np.ndarray
    names: list[str]
    name_trust: np.ndarray
    unseen_trust: float = 1.0

    def __post_init__(self) -> None:
        self._of_stem = dict(zip(self.stems, self.stem_trust.tolist(), strict=True))
        self._of_name = dict(zip(self.names, self.name_trust.tolist(), strict=True))

    @classmethod
    def count(cls, sources: Sources) -> "Text":
        tallies = _hits(sources.votes, sources.index)
        unseen_trust = _unseen_trust(tallies[0], tallies[1], sources.index)
        return replace(cls.of_hits(*tallies), unseen_trust=unseen_trust)

    @classmethod
    def of_hits(cls, *tallies: Counter[str]) -> "Text":
        """Take the searches and the hits of each stem, then those of each whole name."""
        parts: list = []
        for searches, hits in (tallies[:2], tallies[2:]):
            keys = sorted(searches)
            trust = [(hits[key] + 1) / (searches[key] + 1) for key in keys]
            parts += [keys, np.array(trust, np.float32)]
        return cls(*parts)

    def weigh(self, query: Query, index: TextIndex) -> list[Term]:
        """A term that stands for no stem weighs as much as the rarest, and dilutes the rest."""
        stems = [_stems_of(term, index) for term in query.terms]
        rarities = [
            float(index.rarity[own].min()) if own else index.greatest_rarity for own in stems
        ]
        total = sum(rarities)
        return [
            Term(own, rarity / total, self._of_stem.get(stem(term), self.unseen_trust))
            for term, own, rarity in zip(query.terms, stems, rarities, strict=True)
        ]

    def evidence(self, contexts: Contexts, index: TextIndex) -> dict[str, Evidence]:
        if not contexts.is_search:
            return {}
        queries = contexts.queries
        weighed = [self.weigh(query, index) for query in queries]
        trust = np.array([sum(t.share * t.trust for t in own) for own in weighed], np.float32)
        name_trust = np.array([self._of_name.get(query.name, 1.0) for query in queries], np.float32)
        letters = shared_trigrams([q.name for q in queries], index.letters, index.has_letters)
        telling = letters.where(letters.values > TELLING_LETTERS)
        telling = telling.having((telling.values - TELLING_LETTERS) / (1 - TELLING_LETTERS))
        # Three letters stand in many a word by chance.
        length = np.array([min(len(query.name) / 6, 1) ** 2 for query in queries], np.float32)
        name, start = _by_name(queries, index, contexts.ids, self._of_name)
        by_words = _by_words(weighed, index)
        # A plain word that many items have is a description sooner than a name.
        having = np.log1p(np.diff(by_words["words"].starts)).astype(np.float32)
        is_ordinary = np.array([set(q.terms) <= ordinary_words() for q in queries], np.float32)
        return {
            **by_words,
            "items with a word": PerRequest(having),
            "ordinary": PerRequest(is_ordinary),
            "terms": PerRequest(np.log1p([len(own) for own in weighed]).astype(np.float32)),
            "trust": PerRequest(trust),
            "begun": _begun(queries, index),
            "letters": letters,
            "meant letters": telling.scaled(length * trust * name_trust**0.5),
            "name": name,
            "meant name": name.scaled(name_trust),
            "start": start,
            "meant start": start.scaled(name_trust),
        }


def _stems_of(term: str, index: TextIndex) -> list[int]:
    """A term that no item has stands for the words that it begins."""
    if (number := index.number(term)) >= 0:
        return [number]
    return index.begun_by(term, ENDINGS) if len(term) >= BEGINNINGS_FROM else []


def _by_words(weighed: list[list[Term]], index: TextIndex) -> dict[str, Lines]:
    shares, meant, last, pairs = [], [], [], []
    for own in weighed:
        shares.append(Counter[int]())
        meant.append(Counter[int]())
        for term in own:
            shares[-1].update(dict.fromkeys(term.stems, term.share))
            meant[-1].update(dict.fromkeys(term.stems, term.share * term.trust))
        last.append(dict.fromkeys(own[-1].stems if own else [], 1.0))
        firsts = [term.stems[0] if term.stems else -1 for term in own]
        beside = map(index.pair, firsts, firsts[1:])
        pairs.append({pair: 1 / (len(own) - 1) for pair in beside if pair >= 0})
    by_share, by_meaning, by_last = (
        Lines.of_bags(bags, len(index.stems)) for bags in (shares, meant, last)
    )
    return {
        "bm25": by_share @ index.bm25,
        "meant bm25": _at_most_one(by_meaning @ index.bm25),
        "words": _at_most_one(by_share @ index.has),
        "meant words": _at_most_one(by_meaning @ index.has),
        "of title": by_share.having(np.ones_like(by_share.values)) @ index.of_title,
        "last word": _at_most_one(by_last @ index.has),
        "pairs": Lines.of_bags(pairs, len(index.pairs)) @ index.has_pair,
    }


def _begun(queries: list[Query], index: TextIndex) -> Lines:
    """Items with a word that the last term begins, as it may not be typed in full."""
    bags = [
        dict.fromkeys(index.begun_by(q.terms[-1], ENDINGS), 1.0) if q.terms else {} for q in queries
    ]
    return _at_most_one(Lines.of_bags(bags, len(index.stems)) @ index.has)


def _by_name(
    queries: list[Query], index: TextIndex, ids: Ids, logged: Container[str]
) -> tuple[Lines, Lines]:
    """Return the items that each query names in full or by id, and those whose names it begins."""
    named, begun = [], []
    for query in queries:
        span = starting_with(index.names, query.name) if query.name else slice(0, 0)
        lengths, items = index.name_lengths[span], index.named_item[span]
        exact = dict.fromkeys(items[lengths == len(query.name)].tolist(), 1.0)
        if not (len(items) or query.name in logged):
            exact = dict.fromkeys(_nearly_named(query, index), 1.0)
        named.append(exact | dict.fromkeys(index.with_id(query.text, ids), BY_ID))
        # The root of the share that was typed. An item's shortest name comes last, and stands.
        order = np.argsort(-lengths, kind="stable")
        typed = np.sqrt(len(query.name) / lengths[order])
        begun.append(dict(zip(items[order].tolist(), typed.tolist(), strict=True)))
    return Lines.of_bags(named, index.items), Lines.of_bags(begun, index.items)


def _nearly_named(query: Query, index: TextIndex) -> list[int]:
    """Return the items whose name this is in the other number, or but for a slip of one letter."""
    name = query.name
    if len(name) < ONE_EDIT_FROM:
        return []
    # Another number is another product.
    digits = DIGITS.findall(name)
    places = [p for p in index.one_edit_from(name) if DIGITS.findall(index.names[p]) == digits]
    is_slip = len(name) >= SLIPS_FROM and places and not set(query.terms) <= ordinary_words()
    numbers = (name + "s", name.removesuffix("s"))
    return [int(index.named_item[p]) for p in places if is_slip or index.names[p] in numbers]


def _at_most_one(lines: Lines) -> Lines:
    return lines.having(np.minimum(lines.values, 1))


def _hits(log: Log, index: TextIndex) -> tuple[Counter[str], ...]:
    """Count the searches by each stem and name, and those whose chosen item has it in its text."""
    stems, stem_hits, names, name_hits = (Counter[str]() for _ in range(4))
    chosen = log.query_counts

    @cache
    def having(term: str) -> set[int]:
        return {
            item for own in _stems_of(term, index) for item in columns_of(index.has, own).tolist()
        }

    for number, text in enumerate(log.queries[1:], 1):
        span, spelt = slice(*chosen.indptr[number : number + 2]), terms(text)
        rows = dict(zip(chosen.indices[span].tolist(), map(int, chosen.data[span]), strict=True))
        has_all, total = set(rows), sum(rows.values())
        for term in dict.fromkeys(spelt):
            hit = having(term).intersection(rows)
            stems[stem(term)] += total
            stem_hits[stem(term)] += sum(rows[item] for item in hit)
            has_all &= hit
        name = compact(spelt)
        named = index.named_item[starting_with(index.names, name)].tolist()
        has_all |= rows.keys() & {*named, log.items.number(text)}
        names[name] += total
        name_hits[name] += sum(rows[item] for item in has_all)
    return stems, stem_hits, names, name_hits


def _unseen_trust(searches: Counter[str], hits: Counter[str], index: TextIndex) -> float:
    """By Good and Turing, the next new stem fares as those did that were searched for once."""
    lone = [key for key, rows in searches.items() if rows == 1 and place_in(index.stems, key) >= 0]
    return (sum(hits[key] for key in lone) + 1) / (len(lone) + 1)
