"""Read a query at search time: corrected typos, known keywords, and guesses for the rest."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hypersar.text.features import OovProjection
from hypersar.text.spelling import Speller
from hypersar.text.terms import compact, fold, stem, terms
from hypersar.text.tokenise import MAX_KEYWORDS, pieces, words
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)
MAX_TERMS = 2 * MAX_KEYWORDS


@dataclass
class Query:
    """A query as models read it, and as the text index does.

    corrected: Its words after spelling correction, which are safe to show.
    words, keywords: The model's words for those, and their numbers. A word may be spelt as only
        one other person has typed it, so it is never shown.
    whole: The keyword that is the entire query, or -1.
    support: Where the log has none of its words, other keywords stand in for them. This counts
        the rows and items that taught those.
    guessed: The embedder's vectors for out-of-vocabulary words.
    unknown: The words that gave the model nothing. The catalogue has those that are `matched`.
    terms, name: Its terms for the text index, and the same as one string with no spaces.
    """

    text: str = ""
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

    @property
    def is_search(self) -> bool:
        return bool(self.words)


@dataclass
class QueryReader:
    """A `tolerant` reader corrects typos, and takes a word for a keyword of the same stem."""

    vocabulary: Vocabulary
    speller: Speller = field(default_factory=Speller)
    tolerant: bool = False
    oov: OovProjection | None = None

    def prepare(self, texts: Iterable[str]) -> None:
        """Embed the unseen words of many queries in one pass, which is cached across runs."""
        if self.oov is not None and self.oov.embedder.identity() is not None:
            parts = {part for text in texts for part in self._unseen(self._look_up(text))}
            if unseen := sorted(parts - self._prepared.keys()):
                self._prepared.update(dict.fromkeys(unseen) | self.oov.guess(unseen, True))

    @cached_property
    def _prepared(self) -> dict[str, np.ndarray | None]:
        return {}

    def read(self, text: str) -> Query:
        query = self._look_up(text)
        self._guess(query)
        return query

    def _look_up(self, text: str) -> Query:
        query, typed = Query(text.strip()), words(text)
        if not typed:
            return query
        corrected = [self._corrected(word, query) for word in typed[:MAX_KEYWORDS]]
        numbers, query.corrected = self.vocabulary.numbers, corrected
        for word in corrected:
            keyword = self._keyword(word)
            query.words.append(keyword)
            if not any(piece in numbers for piece in pieces(keyword)):
                query.unknown.append(word)
        query.unknown = list(dict.fromkeys(query.unknown + typed[MAX_KEYWORDS:]))
        query.keywords = self.vocabulary.known(query.words)
        spelt = terms(text)[:MAX_TERMS]
        if not (query.keywords and any(map(self.speller.in_log, spelt))):
            query.support = int(self.vocabulary.counts[query.keywords].sum())
        query.whole = numbers.get(" ".join(query.words), -1)
        if (speller := self.speller).index is not None:
            mended = {fold(typo): word for typo, word in query.corrections.items()}
            found = [mended.get(term, term) for term in spelt]
            query.terms, query.name = speller.respaced(found), compact(found)
            query.matched = [
                word for word in corrected if all(map(speller.in_catalogue, terms(word)))
            ]
        return query

    def _corrected(self, word: str, query: Query) -> str:
        if self.tolerant and word not in self.vocabulary.numbers:
            found = terms(word)
            if len(found) == 1 and (correct := self.speller.correction(found[0])):
                query.corrections[word] = correct
        return query.corrections.get(word, word)

    def _keyword(self, word: str) -> str:
        if self.tolerant and word not in self.vocabulary.numbers:
            return self._by_stem.get(stem(fold(word)), word)
        return word

    @cached_property
    def _by_stem(self) -> dict[str, str]:
        """The commonest keyword of each stem."""
        single = [name for name in self.vocabulary.names if " " not in name]
        return {stem(fold(name)): name for name in reversed(single)}

    def _unseen(self, query: Query) -> list[str]:
        unseen = [word for word in query.unknown if word in query.words]
        if self.vocabulary.phrases and len(query.words) > 1 and query.whole < 0:
            unseen.append(" ".join(query.words))
        return unseen

    def _guess(self, query: Query) -> None:
        if self.oov is None or not (unseen := self._unseen(query)):
            return
        vectors = {text: self._prepared.get(text) for text in unseen}
        try:
            if missing := [text for text in unseen if text not in self._prepared]:
                vectors |= self.oov.guess(missing, False)
        except HypersarError as error:
            logger.warning("Unseen words are left out of the search. %s", error)
        query.guessed = {text: vector for text, vector in vectors.items() if vector is not None}
        query.unknown = [word for word in query.unknown if word not in query.guessed]
