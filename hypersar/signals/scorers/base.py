"""What a scorer is asked, and what it must answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from hypersar.text.queries import Query

NO_ITEMS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Context:
    """A request in numbers.

    `user` is -1 for someone who was not in training. `seen` is the user's training items, and
    `history` the further items given with the request.
    """

    user: int
    query: Query
    seen: np.ndarray = field(default_factory=lambda: NO_ITEMS)
    history: np.ndarray = field(default_factory=lambda: NO_ITEMS)


class Scorer(ABC):
    """A dataclass whose fields are arrays, CSR matrices or JSON values, and so can be saved."""

    @abstractmethod
    def scores(self, contexts: Sequence[Context]) -> np.ndarray:
        """Return new float32 scores, [contexts, items]."""

    @property
    def uses_query(self) -> bool:
        return True

    @property
    def is_personal(self) -> bool:
        return True

    @property
    def is_dot_product(self) -> bool:
        return False

    def learn_fold_in(self, seen: sp.csr_array) -> None:  # noqa: B027
        """Prepare to score from a history, where that takes any preparing."""

    def similarities(self, item: int, seen: sp.csr_array) -> np.ndarray:
        """Return each item's likeness to `item`: by default the cosine of their sets of users."""
        users = seen.sum(axis=0).clip(1)
        return (seen[:, [item]].T @ seen).toarray()[0] / np.sqrt(users * users[item])
