"""A log, split into parts, with what there is to say about how it was read."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from hypersar.data.forgotten import NOBODY, Forgotten, no_sign_ins
from hypersar.data.influence import is_counted
from hypersar.data.log import Log
from hypersar.data.reading import Reading
from hypersar.data.rejections import no_rejections
from hypersar.data.split import TEST, TRAIN, VALID, split_log
from hypersar.util.settings import DataSettings


@dataclass(frozen=True)
class Dataset:
    """`part` is TRAIN, VALID or TEST for each row, by the rule named `split`.

    `rejected` has the `user`, `item` and `time` of the negative events and low ratings.
    `sign_ins` has the `user` and `session` of the rows that were dropped.
    A `published` data set's protocol hides what a person has, whether or not people come back,
    and trains on every row. The log has no rows of the people who are `forgotten`.
    The `discontinued` items have rows, but the catalogue no longer lists them.
    `notes` tell what was read, and `warnings` what was dropped or altered.
    """

    log: Log
    part: np.ndarray
    split: str
    published: bool = False
    rejected: pd.DataFrame = field(default_factory=no_rejections)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)
    forgotten: Forgotten = NOBODY
    discontinued: list[str] = field(default_factory=list)
    sign_ins: pd.DataFrame = field(default_factory=no_sign_ins)

    @classmethod
    def of_published(
        cls, log: Log, settings: DataSettings, usual: str, column: pd.Series | None = None
    ) -> "Dataset":
        """Split a public data set by its `usual` rule, unless the settings name another."""
        rule = usual if settings.split == "auto" else settings.split
        parts = split_log(log, replace(settings, split=rule, every_row=True), column)
        return cls(log, *parts, published=True, reading=Reading(settings))

    def is_trained_on(self, rows: Log) -> np.ndarray:
        """Mark those of some of its rows that a model learns from."""
        if self.published or self.reading.settings.every_row:
            return np.ones(len(rows), bool)
        return is_counted(rows, self.reading.settings.bursts)

    def without(self, forgotten: Forgotten) -> "Dataset":
        """Leave out the forgotten people's rows."""
        users, forgotten = forgotten.with_sessions_in(self.sign_ins).users_in(self.log)
        kept = ~np.isin(self.log.user, users)
        return replace(
            self,
            log=self.log.without(users),
            part=self.part[kept],
            rejected=forgotten.removed_from(self.rejected),
            sign_ins=forgotten.removed_from(self.sign_ins),
            notes=[*self.notes, f"Left out {(~kept).sum():,} rows of forgotten people."],
            forgotten=forgotten,
        )

    def up_to(self, part: int) -> Log:
        return self.log.take(self.part <= part)

    def only(self, part: int) -> Log:
        return self.log.take(self.part == part)

    def rejected_up_to(self, part: int) -> pd.DataFrame:
        """Return the rejections that were not given after their user's first later row."""
        log, later = self.log, self.part > part
        users = log.users.spelt(log.user[later])
        limit = self.rejected["user"].map(pd.Series(log.time[later]).groupby(users).min())
        return self.rejected[~(self.rejected["time"] >= limit.astype(float))]

    def fingerprint(self) -> str:
        """A digest that is equal only for the same rows, split in the same way."""
        log = self.log
        names = map(pd.util.hash_array, (log.users.names, log.items.names, log.queries))
        part = np.where(log.is_target, self.part, -1 - self.part).astype(np.int8)
        return _digest([*names, log.user, log.item, log.query, part])

    def details(self) -> str:
        """A digest of what a model reads beside the rows' ids, and of the catalogue."""
        columns = (c for c in self.log.catalogue.columns.values() if not pa.types.is_null(c.type))
        spelt = (np.array([repr(cell) for cell in c.to_pylist()], object) for c in columns)
        log, cells = self.log, map(pd.util.hash_array, spelt)
        further = (numbers for numbers in (log.event, log.session) if numbers.any())
        return _digest([log.time, log.weight, *further, *cells])

    def size_of(self, part: int) -> int:
        """Return a part's number of rows that can be scored."""
        return int((self.part[self.log.is_target] == part).sum())

    def summary(self) -> str:
        log, (train, valid, test) = self.log, map(self.size_of, (TRAIN, VALID, TEST))
        anonymous = f", {log.is_anonymous.sum():,} anonymous" if log.is_anonymous.any() else ""
        guests = len(np.unique(log.user[log.user != log.named_user]))
        return (
            f"{len(log):,} rows ({log.is_search.sum():,} searches{anonymous}), "
            f"{len(log.users) - guests:,} users, {f'{guests:,} guests, ' if guests else ''}"
            f"{len(log.items):,} items; data.split={self.split}"
            f"{'' if log.is_target.all() else ', of the target'}: "
            f"train {train:,}, valid {valid:,}, test {test:,}"
        )


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]
