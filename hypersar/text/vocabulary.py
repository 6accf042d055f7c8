"""The keywords that a model knows."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.text.tokenise import keywords, words
from hypersar.util.settings import TextSettings
from hypersar.util.sparse import bag_matrix


class Vocabulary:
    """Keywords, commonest first, with the number of training rows and items that have each."""

    def __init__(self, names: Sequence[str], counts: np.ndarray, phrases: bool) -> None:
        self.names, self.counts, self.phrases = list(names), counts, phrases
        self.numbers = {name: number for number, name in enumerate(self.names) if name}

    @classmethod
    def empty(cls) -> "Vocabulary":
        return cls([], np.zeros(0, np.int64), phrases=False)

    @classmethod
    def from_log(
        cls, log: Log, settings: TextSettings, content: Sequence[Sequence[str]] = ()
    ) -> "Vocabulary":
        """`content` has each item's keywords. Only items with rows can teach what theirs mean."""
        chosen = np.unique(log.item).tolist() if len(content) else []
        counts = Counter(keyword for item in chosen for keyword in content[item])
        for query, rows in log.query_uses():
            for keyword in keywords(words(query), settings.phrases):
                counts[keyword] += rows
        common = [name for name, count in counts.items() if count >= settings.min_count]
        names = sorted(common, key=lambda name: (-counts[name], name))[: settings.max_keywords]
        return cls(names, np.array([counts[name] for name in names], np.int64), settings.phrases)

    def __len__(self) -> int:
        return len(self.names)

    def known(self, query_words: list[str]) -> list[int]:
        found = keywords(query_words, self.phrases)
        return [self.numbers[name] for name in found if name in self.numbers]

    def bags(self, queries: Iterable[str]) -> sp.csr_array:
        """Return a 0/1 matrix of queries by keywords."""
        return bag_matrix([self.known(words(query)) for query in queries], len(self))

    def content_bags(self, content: Iterable[Sequence[str]]) -> sp.csr_array:
        """Return a 0/1 matrix of items by keywords."""
        numbers = self.numbers
        return bag_matrix([[numbers[k] for k in own if k in numbers] for own in content], len(self))
