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
from hypersar.text.index import TextIndex
from hypersar.text.queries import QueryReader
from hypersar.text.spelling import Speller
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.top import EXCLUDED, top_k

SUGGESTIONS = 8
WEIGHTS = {
    lexical.NAME: 8.0,
    lexical.NAME_PREFIX: 3.0,
    lexical.COVERAGE: 8.0,
    lexical.LAST_PREFIX: 4.0,
    lexical.BY_INTENT[lexical.TRIGRAMS]: 4.0,
}


class Completer:
    """Finds a catalogue's items by their text alone. Of equal matches, the most used is first."""

    def __init__(
        self, catalogue: Catalogue, usage: np.ndarray, index: TextIndex | None = None
    ) -> None:
        self.ids, self.index = catalogue.ids, index or TextIndex.of(catalogue)
        speller = Speller(index=self.index, popularity=usage)
        self.reader = QueryReader(Vocabulary.empty(), speller, tolerant=True)
        self.text = lexical.Text.fit(Sources(Log(catalogue=catalogue), self.index))
        self.prior = np.where(catalogue.listed, np.log1p(usage), EXCLUDED).astype(np.float32)

    @classmethod
    def of_items(cls, ranker: Ranker) -> "Completer":
        return cls(ranker.catalogue, ranker.popularity, ranker.index)

    @classmethod
    def of_texts(cls, texts: Sequence[str], usage: np.ndarray) -> "Completer":
        """Its numbers are places in `texts`."""
        columns, listed = {"title": pa.array(texts, pa.string())}, np.array(texts, object) != ""
        return cls(Catalogue(Ids([""] * len(texts)), columns, listed), usage)

    def __call__(self, typed: str, count: int = SUGGESTIONS) -> list[int]:
        if not (len(self.prior) and (query := self.reader.read(typed)).is_search):
            return top_k(self.prior, count).tolist()
        hits = self.text.retrieve(Batch([Context(-1, query)], self.ids, self.index))
        items = np.unique(np.concatenate([hits[one].columns for one in WEIGHTS], dtype=np.int64))[
            None
        ]
        values = {feature: hits[feature].at(items)[0] for feature in WEIGHTS}
        fits = (self.text.match_strength(hits, items)[0] > LIKELY) | (
            values[lexical.NAME_PREFIX] > 0
        )
        # While one word is being typed, any word that it begins will do.
        fits |= (values[lexical.LAST_PREFIX] > 0) & (len(query.terms) == 1)
        scores = self.prior[items[0]] + sum(WEIGHTS[one] * values[one] for one in WEIGHTS)
        return items[0, top_k(np.where(fits, scores, EXCLUDED), count)].tolist()
