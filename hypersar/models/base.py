"""What every model is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.signals.feature import Feature
from hypersar.signals.scorers.base import Scorer
from hypersar.text.features import KeywordFeatures
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.registry import Registry

MODELS: Registry[type["BaseModel"]] = Registry(
    "model", "hypersar.models", "hypersar.models.baselines"
)


@dataclass(frozen=True)
class Corpus:
    """The rows to fit on, with their vocabulary and, if there is an embedder, its vectors.

    `content` is items by keywords, for a model that reads it. Content then places the items that
    have no rows, so the log has only the others, and `items` has their numbers in the catalogue.
    """

    log: Log
    vocabulary: Vocabulary
    features: KeywordFeatures | None
    content: sp.csr_array | None = None
    items: np.ndarray | None = None

    @cached_property
    def bags(self) -> sp.csr_array:
        """The log's distinct queries by keywords."""
        return self.vocabulary.bags(self.log.queries)

    @cached_property
    def seen(self) -> sp.csr_array:
        """A 0/1 matrix of users by items."""
        return self.log.user_items.sign()

    @property
    def popularity(self) -> np.ndarray:
        return self.log.popularity


class BaseModel(ABC):
    """A model is built from a corpus, its options and a seed, and yields a scorer.

    A subclass that declares a `tag` can be chosen with `model=<tag>`. `options_type` is the
    dataclass of its `model.` settings. It may ask for `signals` of its own, and give their features
    other `priors`. One that `learns` nothing is as good after an update as after a fit.
    """

    tag: ClassVar[str]
    options_type: ClassVar[type]
    uses_embedder: ClassVar[bool] = False
    signals: ClassVar[tuple[str, ...]] = ()
    priors: ClassVar[dict[Feature, float] | None] = None
    learns: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "tag" in vars(cls):
            MODELS[cls.tag] = cls

    def __init__(self, corpus: Corpus, options: Any, seed: int) -> None:
        super().__init__()
        self.corpus, self.options, self.seed = corpus, options, seed

    @classmethod
    def reads_content(cls, options: Any) -> bool:
        return False

    @classmethod
    def trials(cls, options: Any, log: Log) -> list[dict[str, Any]]:
        """Return the values for open options that valid should try. The first is the likeliest."""
        return [{}]

    @classmethod
    def has_open_options(cls, options: Any, log: Log) -> bool:
        """Return whether the settings leave any option for the validation rows to choose."""
        return len(cls.trials(options, log)) > 1

    @abstractmethod
    def scorer(self) -> Scorer | None:
        """Return the arrays that ranking needs, apart from torch and the training rows."""
