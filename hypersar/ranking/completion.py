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
from hypersar.signals.candidates import Hits
from hypersar.signals.item_index import NOMINEES, ItemIndex
from hypersar.signals.matches import Matches
from hypersar.text.analyser import Analyser
from hypersar.text.index import TextIndex
from hypersar.text.queries import QueryReader
from hypersar.text.spelling import Speller
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.top import EXCLUDED, PADDING, top_k

SUGGESTIONS = 8
# What is added to log popularity. A name that is begun counts as having all the words, as the last
# is unfinished: "radio" is as much Radiohead as it is Radio Days.
EXACT, WORDS, LAST_WORD, BEGUN, LETTERS = 8.0, 8.0, 4.0, 3.0, 4.0
# What each feature's value is worth as it nominates items. Any name that is begun is as good.
FEATURES = {
    lexical.NAME: EXACT,
    lexical.NAME_PREFIX: 0,
    lexical.COVERAGE: WORDS + LETTERS,
    lexical.LAST_PREFIX: LAST_WORD,
    lexical.BY_INTENT[lexical.TRIGRAMS]: WORDS + LETTERS,
}


class Completer:
    """Finds an index's items by their text, with their `usage` as the prior."""

    def __init__(self, index: TextIndex, usage: np.ndarray, is_large: bool = False) -> None:
        self.index, catalogue = index, index.catalogue
        self.item_index = ItemIndex() if is_large else None
        speller = Speller(popularity=usage, analyser=index.analyser, index=index)
        self.reader = QueryReader(Vocabulary.empty(), speller, tolerant=True, excludes=False)
        self.text = lexical.Text.fit(Sources(Log(catalogue=catalogue), index))
        self.prior = np.where(catalogue.listed, np.log1p(usage), EXCLUDED).astype(np.float32)

    @classmethod
    def of_items(cls, ranker: Ranker) -> "Completer":
        index = ranker.index or TextIndex.of(ranker.catalogue, ranker.analyser)
        return cls(index, ranker.popularity, is_large=ranker.item_index is not None)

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
        batch = Batch(
            [Context(-1, query)], self.index.catalogue.ids, self.index, None, self.item_index
        )
        hits = self.text.retrieve(batch)
        items = self._candidates(hits)
        name, begun, coverage, last, letters = (hits[one].at(items[None])[0] for one in FEATURES)
        is_begun = begun > 0
        # While one word is being typed, any word that it begins will do.
        coverage = np.maximum.reduce([coverage, is_begun, last * (len(query.terms) == 1)])
        matches = Matches([self.text], batch, hits, np.zeros(1, bool))
        fits = matches.at(items[None])[0] | (coverage == 1)
        scores = self.prior[items] + EXACT * name + WORDS * coverage + BEGUN * begun
        scores += LAST_WORD * np.maximum(last, is_begun) + LETTERS * letters
        return items[top_k(np.where(fits, scores, EXCLUDED), count)].tolist()

    def _candidates(self, hits: Hits) -> np.ndarray:
        """Return every item that a feature has, or in a large catalogue each one's best."""
        if self.item_index is None:
            found = [hits[one].everywhere().columns for one in FEATURES]
        else:
            listed = self.index.catalogue.listed[None]
            found = [
                hits[one].nominees(NOMINEES, listed, FEATURES[one], self.prior)[0]
                for one in FEATURES
            ]
        items = np.unique(np.concatenate(found, dtype=np.int64))
        return items[items != PADDING]
