"""Read a query at search time: what it rules out, its typos, its keywords, and its vectors."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hypersar.text.analyser import Analyser
from hypersar.text.correction import correct
from hypersar.text.embedders import Embedder
from hypersar.text.encodings import for_encoder
from hypersar.text.exclusions import items_with, split_exclusions
from hypersar.text.features import OovProjection
from hypersar.text.spelling import Speller
from hypersar.text.terms import compact, terms
from hypersar.text.tokenise import MAX_KEYWORDS, pieces, words
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.errors import HypersarError
from hypersar.util.vectors import normalised

logger = logging.getLogger(__name__)
MAX_TERMS = 4 * MAX_KEYWORDS


@dataclass
class Query:
    """A query as models read it, and as the text index does.

    wanted: Its text after spelling correction, and without what is `excluded`.
    ruled_out, coded: The items that have what is excluded, and those whose id or code it is.
    corrected: The words of what is wanted, which are safe to show.
    words, keywords: The model's words for those, and their numbers. A word may be spelt as only
        one other person has typed it, so it is never shown.
    whole: The keyword that is the entire query, or -1.
    support: Where the log has none of its words, other keywords stand in for them. This counts
        the rows and items that taught those.
    guessed: The embedder's vectors for out-of-vocabulary words.
    unknown: The words that gave the model nothing. The catalogue has those that are `matched`.
    terms, name: Its terms for the text index, and the same as one string with no spaces.
    vector: The unit vector that the `semantic` signal's encoder gives it.
    """

    text: str = ""
    wanted: str = ""
    excluded: list[str] = field(default_factory=list)
    ruled_out: list[np.ndarray] = field(default_factory=list)
    coded: list[int] = field(default_factory=list)
    corrected: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    keywords: list[int] = field(default_factory=list)
    whole: int = -1
    support: float = math.inf
    corrections: dict[str, str] = field(default_factory=dict)
    guessed: dict[str, np.ndarray] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)
    matched: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)
    name: str = ""
    vector: np.ndarray | None = None

    @property
    def is_search(self) -> bool:
        return bool(self.words)

    @property
    def is_new_to_the_log(self) -> bool:
        return self.support < math.inf


@dataclass
class QueryReader:
    """Turns text into a `Query`.

    tolerant: Whether it corrects typos, and takes a word for a keyword of the same stem or meaning.
    oov, encoder: What gives vectors to unseen keywords, and to whole queries.
    excludes: Whether a minus sign and "not" rule words out, where there is a text index.
    """

    vocabulary: Vocabulary
    speller: Speller = field(default_factory=Speller)
    tolerant: bool = False
    oov: OovProjection | None = None
    encoder: Embedder | None = None
    excludes: bool = True

    @property
    def analyser(self) -> Analyser:
        return self.speller.analyser

    def read(self, text: str) -> Query:
        return self.read_all([text])[0]

    def read_all(self, texts: Iterable[str]) -> list[Query]:
        """Read queries, with one pass through each embedder for all of them."""
        queries = list(map(self._look_up, texts))
        try:
            if searches := [query for query in queries if query.is_search]:
                self._embed(searches)
        except HypersarError as error:
            logger.warning("The search goes on without the embedder. %s", error)
        return queries

    def prepare(self, texts: Iterable[str]) -> None:
        """Embed the unseen keywords of many queries through the cache that outlasts a run."""
        if self.oov is not None and self.oov.embedder.identity() is not None:
            unseen = {part for text in texts for part in self._unseen(self._look_up(text))}
            self._keyword_embedder.remembered(unseen, on_disk=True)

    def _parsed(self, text: str) -> Query:
        """Return a query with what it wants, what it rules out, and its corrections."""
        query, speller = Query(text.strip()), self.speller
        # A client that cuts an emoji in two sends what is no text.
        text = query.text.encode(errors="ignore").decode()
        if text and (index := speller.index) is not None:
            query.coded = index.with_code(text)
            if self.excludes and not query.coded:
                text, query.excluded = split_exclusions(text, index)
            if query.excluded:
                query.ruled_out = [items_with(one, speller, index) for one in query.excluded]
                query.coded = index.with_code(text)
        if text and self.tolerant and not query.coded:
            text, query.corrections = correct(text, speller, self.vocabulary.numbers)
        query.wanted = text
        return query

    def _look_up(self, text: str) -> Query:
        """Return all of a query but its vectors."""
        query, speller, numbers = self._parsed(text), self.speller, self.vocabulary.numbers
        if not (typed := words(query.wanted)):
            return query
        query.corrected, spelt = typed[:MAX_KEYWORDS], terms(query.wanted)[:MAX_TERMS]
        for word in query.corrected:
            keyword = self._keyword(word)
            query.words.append(keyword)
            if not any(piece in numbers for piece in pieces(keyword)):
                query.unknown.append(word)
        query.unknown = list(dict.fromkeys(query.unknown + typed[MAX_KEYWORDS:]))
        query.keywords = self.vocabulary.known(query.words)
        if not (query.keywords and any(map(speller.searched_by, spelt))):
            query.support = int(self.vocabulary.counts[query.keywords].sum())
        query.whole = numbers.get(" ".join(query.words), -1)
        if speller.index is not None:
            query.terms, query.name = speller.query_terms(spelt), compact(spelt)
            absent = {term for term in spelt if not (query.coded or speller.in_catalogue(term))}
            query.matched = [word for word in query.corrected if absent.isdisjoint(terms(word))]
        return query

    def _keyword(self, word: str) -> str:
        if self.tolerant and word not in self.vocabulary.numbers:
            return self._by_stem.get(self.analyser.stems(word), word)
        return word

    @cached_property
    def _by_stem(self) -> dict[tuple[str, ...], str]:
        """The commonest keyword of each stem or concept."""
        single = [name for name in self.vocabulary.names if words(name) == [name]]
        return {self.analyser.stems(name): name for name in reversed(single)}

    def _unseen(self, query: Query) -> list[str]:
        unseen = [word for word in query.unknown if word in query.words]
        if self.vocabulary.phrases and len(query.words) > 1 and query.whole < 0:
            unseen.append(" ".join(query.words))
        return unseen

    @cached_property
    def _keyword_embedder(self) -> Embedder:
        """The encoder, if that is the same model, so that it is loaded once and run once."""
        assert self.oov is not None
        own, encoder = self.oov.embedder, self.encoder
        return encoder if encoder and encoder.identity() == (own.identity() or "") else own

    def _embed(self, queries: list[Query]) -> None:
        oov, encoder = self.oov, self.encoder
        unseen = [self._unseen(query) if oov else [] for query in queries]
        keywords = {text for own in unseen for text in own}
        if encoder is not None:
            wholes = [for_encoder(encoder, query.wanted) for query in queries]
            is_shared = bool(keywords) and self._keyword_embedder is encoder
            vectors = encoder.remembered({*wholes, *(keywords if is_shared else ())})
            for query, text in zip(queries, wholes, strict=True):
                query.vector = normalised(vectors[text][None])[0] if vectors[text].any() else None
        if oov is not None and keywords:
            vectors = self._keyword_embedder.remembered(keywords)
            for query, own in zip(queries, unseen, strict=True):
                query.guessed = {t: oov.guess(vectors[t]) for t in own if vectors[t].any()}
                query.unknown = [word for word in query.unknown if word not in query.guessed]
