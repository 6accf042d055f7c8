"""What a few typed letters could stand for, by the same matcher as a search."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from hypersar.data.catalogue import Catalogue
from hypersar.data.ids import Ids
from hypersar.data.log import Log
from hypersar.ranking.blend import Blend
from hypersar.ranking.matching import ANSWERING
from hypersar.ranking.path import score_one
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.signals.base import Sources
from hypersar.signals.context import Histories
from hypersar.signals.text import Text
from hypersar.text.index import TextIndex
from hypersar.text.queries import QueryReader
from hypersar.text.spelling import Speller
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.top import LEFT_OUT, top_k

SUGGESTIONS = 8
WEIGHTS = {"name": 8.0, "start": 3.0, "words": 8.0, "begun": 4.0, "meant letters": 4.0}


class Completer:
    """Finds lines of a catalogue by their text alone. Of equal matches, the most used is first."""

    def __init__(self, log: Log, usage: np.ndarray, index: TextIndex | None = None) -> None:
        log, index = log.take(np.arange(0)), index or TextIndex.of(log.catalogue)
        reader = QueryReader(Vocabulary.empty(), Speller(index=index, popularity=usage), True)
        text = Text.count(Sources(log, index, False))
        self.ranker = Ranker(Histories.of(log), None, reader, False, {"text": text}, Blend(WEIGHTS))
        self.usage = np.log1p(usage).astype(np.float32)

    @classmethod
    def of_items(cls, ranker: Ranker) -> "Completer":
        return cls(ranker.log, ranker.popularity, ranker.index)

    @classmethod
    def of_texts(cls, texts: Sequence[str], usage: np.ndarray) -> "Completer":
        """Its numbers are places in `texts`."""
        columns, listed = {"title": pa.array(texts, pa.string())}, np.array(texts, object) != ""
        return cls(Log(catalogue=Catalogue(Ids([""] * len(texts)), columns, listed)), usage)

    def __call__(self, text: str, count: int = SUGGESTIONS) -> list[int]:
        if not len(self.usage):
            return []
        block = score_one(self.ranker, Request(query=text))
        scores = block.scores[0] + self.usage
        if block.contexts.is_search:
            # While one word is being typed, any word that it begins will do.
            tests = ANSWERING | (
                {"begun": 0.0} if len(block.contexts.queries[0].terms) == 1 else {}
            )
            fits = np.zeros(len(scores), bool)
            for name, least in tests.items():
                if (lines := block.lines(name)) is not None:
                    fits[lines.columns[lines.values > least]] = True
            scores[~fits] = LEFT_OUT
        return top_k(scores, count).tolist()
