"""Read a query at search time: known keywords, corrected typos, and guesses for the rest."""

import logging
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from hypersar.text.features import KeywordGuesser
from hypersar.text.tokenise import MAX_KEYWORDS, pieces, words
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)
# Shorter words are one edit away from too many others.
MIN_CORRECTED_LENGTH = 4


@dataclass
class Query:
    """`whole` is the keyword that is the entire query, or -1. `guessed` holds layer-0 vectors."""

    words: list[str] = field(default_factory=list)
    keywords: list[int] = field(default_factory=list)
    whole: int = -1
    corrections: dict[str, str] = field(default_factory=dict)
    guessed: dict[str, np.ndarray] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)

    @property
    def is_search(self) -> bool:
        return bool(self.words)


@dataclass
class QueryReader:
    vocabulary: Vocabulary
    correct_spelling: bool = False
    guesser: KeywordGuesser | None = None

    def read(self, text: str, spelt_right: Container[str] = ()) -> Query:
        """Read one query. Words in `spelt_right` are never taken for typos."""
        query = self._look_up(text, spelt_right)
        self._guess([query], cached=False)
        return query

    def read_all(self, texts: Sequence[str]) -> list[Query]:
        """As `read`, with one cached pass through the embedder."""
        queries = [self._look_up(text, ()) for text in texts]
        self._guess(queries, cached=True)
        return queries

    def _look_up(self, text: str, spelt_right: Container[str]) -> Query:
        numbers, query = self.vocabulary.numbers, Query()
        for place, word in enumerate(words(text)):
            if place >= MAX_KEYWORDS:
                query.unknown.append(word)
                continue
            if not any(piece in numbers for piece in pieces(word)):
                if word not in spelt_right and (correct := self._correction(word)):
                    query.corrections[word] = correct
                else:
                    query.unknown.append(word)
            query.words.append(query.corrections.get(word, word))
        query.unknown = list(dict.fromkeys(query.unknown))
        query.keywords = self.vocabulary.known(query.words)
        query.whole = numbers.get(" ".join(query.words), -1)
        return query

    @cached_property
    def _spellings(self) -> list[str]:
        return [name for name in self.vocabulary.names if " " not in name]

    def _correction(self, word: str) -> str | None:
        """Return the commonest word one edit away. 1984 is no typo of 1994."""
        if not self.correct_spelling or len(word) < MIN_CORRECTED_LENGTH:
            return None
        if sum(map(str.isdigit, word)) > 1:
            return None
        nearest = process.extractOne(word, self._spellings, scorer=OSA.distance, score_cutoff=1)
        return None if nearest is None or self._is_real(word) else nearest[0]

    def _is_real(self, word: str) -> bool:
        try:
            return self.guesser is not None and self.guesser.embedder.has_word(word)
        except HypersarError:
            # An embedder that has gone missing is reported when a word needs its vector.
            return False

    def _unseen(self, query: Query) -> list[str]:
        unseen = [word for word in query.unknown if word in query.words]
        if self.vocabulary.phrases and len(query.words) > 1 and query.whole < 0:
            unseen.append(" ".join(query.words))
        return unseen

    def _guess(self, queries: list[Query], cached: bool) -> None:
        if self.guesser is None:
            return
        texts = sorted({text for query in queries for text in self._unseen(query)})
        if not texts:
            return
        try:
            vectors = self.guesser.guess(texts, cached)
        except HypersarError as error:
            if cached:
                raise
            logger.warning("Unseen words are left out of the search. %s", error)
            return
        for query in queries:
            query.guessed = {text: vectors[text] for text in self._unseen(query) if text in vectors}
            query.unknown = [word for word in query.unknown if word not in query.guessed]
