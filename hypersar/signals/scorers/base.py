"""What a scorer is asked, and what it must answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from hypersar.signals.batch import Context
from hypersar.util.registry import Registry

SCORERS: Registry[type["Scorer"]] = Registry("scorer", "hypersar.signals.scorers")


class Scorer(ABC):
    """A dataclass whose fields are arrays, CSR matrices or JSON values, and so can be saved.

    A saved model names it by its `tag`. A request's scores must not depend on its batch.
    """

    tag: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "tag" in vars(cls):
            SCORERS[cls.tag] = cls

    @abstractmethod
    def scores(self, contexts: Sequence[Context]) -> np.ndarray:
        """Return new float32 scores, [contexts, items]."""

    @property
    def uses_query(self) -> bool:
        return True

    def is_personal(self, context: Context) -> bool:
        """Whether the scores for this context depend on whose it is."""
        return context.user >= 0 or len(context.untrained) > 0

    def understands(self, context: Context) -> bool:
        return self.uses_query and bool(context.query.keywords or context.query.guessed)

    def learn_fold_in(self, seen: sp.csr_array) -> None:  # noqa: B027
        """Prepare to score from a history, where that takes any preparing."""

    def grown(self, items: int) -> "Scorer":
        """Return a scorer for a catalogue that has grown. Items that it leaves out rank last."""
        return self

    def forgetting(self, users: np.ndarray) -> "Scorer":
        """Return a scorer that holds nothing particular to these users."""
        return self

    def similarities(self, item: int, others: np.ndarray, seen: sp.csr_array) -> np.ndarray:
        """Return the likeness of `others` to `item`."""
        return shared_users(item, others, seen)


def shared_users(item: int, others: np.ndarray, seen: sp.csr_array) -> np.ndarray:
    """Return the cosines of items' sets of users."""
    own, theirs = seen[:, [item]], seen[:, others]
    return (own.T @ theirs).toarray()[0] / np.sqrt(theirs.sum(axis=0).clip(1) * max(own.sum(), 1))
