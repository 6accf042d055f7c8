"""What a few typed letters could stand for, by the same matcher as a search."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from hypersar.data.catalogue import Catalogue
from hypersar.data.ids import Ids
from hypersar.data.log import Log
from hypersar.ranking.ranker import Ranker
from hypersar.signals import text as lexical
from hypersar.signals.base import Sources
from hypersar.signals.batch import Batch, Context
from hypersar.signals.signal_set import LIKELY
from hypersar.text.analyser import Analyser
from hypersar.text.index import TextIndex
from hypersar.text.queries import QueryReader
from hypersar.text.spelling import Speller
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.top import EXCLUDED, top_k

SUGGESTIONS = 8
# What is added to log popularity. A name that is begun counts as having all the words, as the last
# is unfinished: "radio" is as much Radiohead as it is Radio Days.
EXACT, WORDS, LAST_WORD, BEGUN, LETTERS = 8.0, 8.0, 4.0, 3.0, 4.0
FEATURES = (
    *(lexical.NAME, lexical.NAME_PREFIX, lexical.COVERAGE, lexical.LAST_PREFIX),
    lexical.BY_INTENT[lexical.TRIGRAMS],
)


class Completer:
    """Finds an index's items by their text, with their `usage` as the prior."""

    def __init__(self, index: TextIndex, usage: np.ndarray) -> None:
        self.index, catalogue = index, index.catalogue
        speller = Speller(popularity=usage, analyser=index.analyser, index=index)
        self.reader = QueryReader(Vocabulary.empty(), speller, tolerant=True, excludes=False)
        self.text = lexical.Text.fit(Sources(Log(catalogue=catalogue), index))
        self.prior = np.where(catalogue.listed, np.log1p(usage), EXCLUDED).astype(np.float32)

    @classmethod
    def of_items(cls, ranker: Ranker) -> "Completer":
        return cls(
            ranker.index or TextIndex.of(ranker.catalogue, ranker.analyser), ranker.popularity
        )

    @classmethod
    def of_texts(cls, texts: Sequence[str], usage: np.ndarray, analyser: Analyser) -> "Completer":
        """Its numbers are places in `texts`."""
        columns, listed = {"title": pa.array(texts, pa.string())}, np.array(texts, object) != ""
        return cls(
            TextIndex.of(Catalogue(Ids([""] * len(texts)), columns, listed), analyser), usage
        )

    def __call__(self, typed: str, count: int = SUGGESTIONS) -> list[int]:
        if not (len(self.prior) and (query := self.reader.read(typed)).is_search):
            return top_k(self.prior, count).tolist()
        batch = Batch([Context(-1, query)], self.index.catalogue.ids, self.index)
        hits = self.text.retrieve(batch)
        items = np.unique(np.concatenate([hits[one].columns for one in FEATURES], dtype=np.int64))
        name, begun, coverage, last, letters = (hits[one].at(items[None])[0] for one in FEATURES)
        is_begun = begun > 0
        # While one word is being typed, any word that it begins will do.
        coverage = np.maximum.reduce([coverage, is_begun, last * (len(query.terms) == 1)])
        fits = (self.text.match_probability(batch, hits, items[None])[0] > LIKELY) | (coverage == 1)
        scores = self.prior[items] + EXACT * name + WORDS * coverage + BEGUN * begun
        scores += LAST_WORD * np.maximum(last, is_begun) + LETTERS * letters
        return items[top_k(np.where(fits, scores, EXCLUDED), count)].tolist()
