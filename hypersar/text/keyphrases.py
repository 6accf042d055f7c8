"""The phrases that describe items, and that a user can like or dislike."""

import difflib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.text.attributes import labels
from hypersar.text.tokenise import phrase
from hypersar.util.errors import HypersarError
from hypersar.util.settings import KeyphraseSettings
from hypersar.util.sparse import bag_matrix, one_hot, resized

SHOWN_EACH = 5
NONE = "This model has no keyphrases: it had no queries, reviews or attributes."


@dataclass
class Keyphrases:
    """`by_user` (M) and `by_item` (M′) count the training rows that have each keyphrase."""

    names: list[str] = field(default_factory=list)
    by_user: sp.csr_array = field(default_factory=lambda: sp.csr_array((0, 0)))
    by_item: sp.csr_array = field(default_factory=lambda: sp.csr_array((0, 0)))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phrase(name): number for number, name in enumerate(self.names) if name}

    def number(self, text: str) -> int:
        if (key := phrase(text)) in self._numbers:
            return self._numbers[key]
        if not self.names:
            raise HypersarError(NONE)
        nearest = difflib.get_close_matches(key, self._numbers, n=5, cutoff=0)
        known = ", ".join(self.names[self._numbers[near]] for near in nearest)
        raise HypersarError(f"{text!r} is not a known keyphrase. The nearest are: {known}.")

    @cached_property
    def shown(self) -> sp.csr_array:
        """Items by keyphrases: the place, from 1, of each of an item's most used few."""
        counts = self.by_item.tocoo()
        order = np.lexsort((counts.col, -counts.data, counts.row))
        places = np.arange(counts.nnz) - self.by_item.indptr[counts.row[order]] + 1
        kept = order[places <= SHOWN_EACH]
        where = (counts.row[kept], counts.col[kept])
        return sp.csr_array((places[places <= SHOWN_EACH], where), shape=counts.shape)

    def of_item(self, item: int) -> list[str]:
        shown, span = self.shown, slice(*self.shown.indptr[item : item + 2])
        return [self.names[number] for number in shown.indices[span][shown.data[span].argsort()]]

    def extended(self, rows: Log) -> "Keyphrases":
        """Count more rows, whose log may have more users and items."""
        by_user, by_item = _counted(rows, _of_rows(rows, self.names))
        by_item = by_item + resized(self.by_item, by_item.shape)
        by_item = _with_attributes(by_item, labels(rows.catalogue), self.names)
        return Keyphrases(self.names, by_user + resized(self.by_user, by_user.shape), by_item)

    def forgetting(self, rows: Log, users: np.ndarray, private: set[str]) -> "Keyphrases":
        """Take out some users, their `rows`, and the spelling of phrases that only they used."""
        others = ~np.isin(np.arange(self.by_user.shape[0]), users)
        by_user = sp.csr_array(sp.diags_array(others.astype(np.float32)) @ self.by_user)
        by_item = (self.by_item - _counted(rows, _of_rows(rows, self.names))[1]).maximum(0)
        for counts in (by_user, by_item):
            counts.eliminate_zeros()
        return Keyphrases(
            ["" if name in private else name for name in self.names], by_user, by_item
        )


def collect_keyphrases(log: Log, settings: KeyphraseSettings) -> Keyphrases:
    """Take keyphrases from the user's list, else from reviews, whole queries or attributes."""
    names = None if settings.path is None else read_keyphrase_list(Path(settings.path))
    described = labels(log.catalogue)
    if log.reviews is not None:
        from hypersar.text.review_phrases import phrases_in_reviews

        names, by_row = phrases_in_reviews(log, log.reviews.tolist(), names, settings)
    else:
        if names is None:
            names = _commonest(log.query_uses(), settings.count) or _shared(
                described, settings.count
            )
        by_row = _of_rows(log, names)
    by_user, by_item = _counted(log, by_row)
    return Keyphrases(names, by_user, _with_attributes(by_item, described, names))


def _of_rows(log: Log, names: list[str]) -> sp.csr_array:
    return _bags([[text] for text in log.queries], names)[log.query]


def _counted(log: Log, by_row: sp.csr_array) -> tuple[sp.csr_array, sp.csr_array]:
    users, items = one_hot(log.user, len(log.users)), one_hot(log.item, len(log.items))
    return sp.csr_array(users.T @ by_row), sp.csr_array(items.T @ by_row)


def _with_attributes(
    by_item: sp.csr_array, described: list[list[str]], names: list[str]
) -> sp.csr_array:
    """An item that no row describes, such as a new one, is described by its attributes."""
    unlabelled = sp.diags_array((by_item.sum(axis=1) == 0).astype(np.float32))
    by_item = sp.csr_array(by_item + unlabelled @ _bags(described, names))
    by_item.eliminate_zeros()
    return by_item


def _bags(texts: list[list[str]], names: list[str]) -> sp.csr_array:
    numbers, spelt = (
        {phrase(name): number for number, name in enumerate(names) if name},
        cache(phrase),
    )
    found = [{numbers[spelt(text)] for text in own if spelt(text) in numbers} for own in texts]
    return bag_matrix(list(map(sorted, found)), len(names))


def read_keyphrase_list(path: Path) -> list[str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise HypersarError(f"Could not read keyphrases.path as UTF-8 text: {error}") from error
    names = {phrase(line): line.strip() for line in lines if line.strip()}
    if not names:
        raise HypersarError(f"{path} lists no keyphrases. Give one on each line.")
    return list(names.values())


def _commonest(texts: Iterable[tuple[str, int]], count: int) -> list[str]:
    uses: Counter[str] = Counter()
    for text, rows in texts:
        uses[phrase(text)] += rows
    return sorted(uses, key=lambda text: (-uses[text], text))[:count]


def _shared(described: list[list[str]], count: int) -> list[str]:
    uses = Counter(value for own in described for value in own)
    return _commonest((pair for pair in uses.items() if pair[1] > 1), count)
