"""What every model is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.signals.scorers.base import Scorer
from hypersar.text.features import KeywordFeatures
from hypersar.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Corpus:
    """The rows to fit on, with their vocabulary and, if there is an embedder, its vectors."""

    log: Log
    vocabulary: Vocabulary
    features: KeywordFeatures | None

    @cached_property
    def bags(self) -> sp.csr_array:
        """The log's distinct queries by keywords."""
        return self.vocabulary.bags(self.log.queries)

    @cached_property
    def seen(self) -> sp.csr_array:
        """A 0/1 matrix of users by items."""
        return self.log.user_items.sign()

    @cached_property
    def popularity(self) -> np.ndarray:
        """Each item's number of users."""
        return self.seen.sum(axis=0)


class BaseModel(ABC):
    """A model is built from a corpus, its options and a seed, and yields a scorer."""

    uses_embedder: ClassVar[bool] = False

    def __init__(self, corpus: Corpus, options: Any, seed: int) -> None:
        super().__init__()
        self.corpus, self.options, self.seed = corpus, options, seed

    @abstractmethod
    def scorer(self) -> Scorer:
        """Return the arrays that ranking needs, apart from torch and the training rows."""
