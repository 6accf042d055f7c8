"""A log of (user, item, query) rows, and its split."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.data.ids import Ids
from hypersar.errors import HypersarError

TRAIN, VALID, TEST = 0, 1, 2


@dataclass(frozen=True)
class Log:
    """Numbered rows. `query` points into `queries`, whose first entry is the empty query.

    `reviews` holds a text for each row, where the log has one.
    """

    users: Ids
    items: Ids
    titles: np.ndarray
    queries: np.ndarray
    user: np.ndarray
    item: np.ndarray
    query: np.ndarray
    reviews: pd.Series | None = None

    @classmethod
    def from_frame(cls, rows: pd.DataFrame, catalogue: pd.DataFrame | None = None) -> "Log":
        """Number string columns `user`, `item`, `query`; `catalogue` has `item` and `title`."""
        if rows.empty:
            raise HypersarError("The log has no rows to train on.")
        if catalogue is None:
            catalogue = pd.DataFrame({"item": [], "title": []}, dtype=str)
        users, items = Ids.collect(rows["user"]), Ids.collect(rows["item"], catalogue["item"])
        titles = np.full(len(items), "", dtype=object)
        titles[items.numbers(catalogue["item"])] = catalogue["title"].to_numpy(dtype=object)
        codes, texts = pd.factorize(rows["query"])
        queries, merged = np.unique(
            np.array(["", *(text.strip() for text in texts)], dtype=object), return_inverse=True
        )
        return cls(
            users=users,
            items=items,
            titles=titles,
            queries=queries,
            user=users.numbers(rows["user"]),
            item=items.numbers(rows["item"]),
            query=merged[1:][codes],
            reviews=rows.get("text"),
        )

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: np.ndarray) -> "Log":
        """Keep some rows and all ids. No trace of the other rows' text remains."""
        used, query = np.unique(np.append(0, self.query[rows]), return_inverse=True)
        return replace(
            self,
            user=self.user[rows],
            item=self.item[rows],
            query=query[1:],
            queries=self.queries[used],
            reviews=None if self.reviews is None else self.reviews.iloc[rows],
        )

    @property
    def is_search(self) -> np.ndarray:
        return self.query > 0

    @property
    def pair(self) -> np.ndarray:
        """One number for each row's (user, item) pair."""
        return self.user * len(self.items) + self.item

    @cached_property
    def user_items(self) -> sp.csr_array:
        """Rows counted by user and item."""
        return count_pairs(self.user, self.item, (len(self.users), len(self.items)))

    @cached_property
    def query_items(self) -> sp.csr_array:
        """Rows counted by query and item."""
        return count_pairs(self.query, self.item, (len(self.queries), len(self.items)))


@dataclass(frozen=True)
class Dataset:
    """A log with each row's part: TRAIN, VALID or TEST.

    With `repeats`, a held-out row whose user had the item before is ranked with nothing masked.
    `notes` tell the user what was read and what was dropped.
    """

    log: Log
    part: np.ndarray
    repeats: bool = False
    notes: list[str] = field(default_factory=list)

    def up_to(self, part: int) -> Log:
        return self.log.take(self.part <= part)

    def only(self, part: int) -> Log:
        return self.log.take(self.part == part)

    def fingerprint(self) -> str:
        """A digest that is equal only for the same rows, split in the same way."""
        log = self.log
        names = (log.users.names, log.items.names, log.queries)
        digest = hashlib.sha256()
        for array in (*map(pd.util.hash_array, names), log.user, log.item, log.query):
            digest.update(array.tobytes())
        digest.update(self.part.astype(np.int8).tobytes())
        return digest.hexdigest()[:16]

    def summary(self) -> str:
        log, (train, valid, test) = self.log, np.bincount(self.part, minlength=3)
        return (
            f"{len(log):,} rows ({log.is_search.sum():,} searches), {len(log.users):,} users, "
            f"{len(log.items):,} items; train {train:,}, valid {valid:,}, test {test:,}"
        )


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    return sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def one_hot(numbers: np.ndarray, size: int) -> sp.csr_array:
    return count_pairs(np.arange(len(numbers)), numbers, (len(numbers), size))


def scale_rows(matrix: sp.csr_array, power: float = 1.0) -> sp.csr_array:
    """Divide each row by its sum to the `power`. Empty rows stay empty."""
    sums = matrix.sum(axis=1)
    scale = np.where(sums > 0, sums, 1) ** -power
    return sp.csr_array(sp.diags_array(scale) @ matrix, dtype=np.float32)
