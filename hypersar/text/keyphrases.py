"""The phrases that describe items, and that a user can like or dislike."""

import difflib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from hypersar.data.catalogue import Catalogue
from hypersar.data.log import MIN_PEOPLE, Log
from hypersar.text.anonymity import is_shared, shared_queries
from hypersar.text.attributes import labels
from hypersar.text.markup import plain
from hypersar.text.tokenise import phrase
from hypersar.util.errors import HypersarError
from hypersar.util.settings import KeyphraseSettings
from hypersar.util.sparse import one_hot, resized

SHOWN_EACH = 5
NONE = (
    "This model has no keyphrases: it had no attributes, and no query or phrase of a review that "
    f"{MIN_PEOPLE} people used."
)


@dataclass
class Keyphrases:
    """`by_user` (M) and `by_item` (M′) count the votes that have each keyphrase.

    A name is blank if it may no longer be shown. Those that `are_given` by a list always may.
    """

    names: list[str] = field(default_factory=list)
    by_user: sp.csr_array = field(default_factory=lambda: sp.csr_array((0, 0)))
    by_item: sp.csr_array = field(default_factory=lambda: sp.csr_array((0, 0)))
    are_given: bool = False

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phrase(name): number for number, name in enumerate(self.names) if name}

    def has(self, text: str) -> bool:
        return phrase(text) in self._numbers

    def number(self, text: str) -> int:
        if (key := phrase(text)) in self._numbers:
            return self._numbers[key]
        if not self._numbers:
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

    def of_attributes(self, catalogue: Catalogue) -> sp.csr_array:
        """Return items by keyphrases, with 1 where the keyphrase is one of the item's values."""
        return _of_attributes(catalogue, self.names)

    def recounted(self, old: Log, new: Log) -> "Keyphrases":
        """Count the difference between two logs' votes. Reviews are not kept to count again."""
        before, after = (_counted(log, _of_rows(log, self.names), self.names) for log in (old, new))
        by_user, by_item = (
            (resized(held, added.shape) - resized(taken, added.shape)).maximum(0) + added
            for held, taken, added in zip((self.by_user, self.by_item), before, after, strict=True)
        )
        by_user = sp.diags_array((new.users.names != "").astype(np.float32)) @ by_user
        return replace(self, by_user=_pruned(by_user), by_item=_pruned(by_item))

    def gated(self, log: Log, by_row: sp.csr_array | None = None) -> "Keyphrases":
        """Blank the keyphrases that too few people have used, and that no attribute has."""
        if self.are_given or not self.names:
            return self
        by_row = _of_rows(log, self.names) if by_row is None else by_row
        is_label = self.of_attributes(log.catalogue).sum(axis=0) > 0
        is_shown = is_label | is_shared(log, by_row, self.by_user)
        kept = sp.diags_array(is_shown.astype(np.float32))
        names = [name if shown else "" for name, shown in zip(self.names, is_shown, strict=True)]
        return Keyphrases(names, _pruned(self.by_user @ kept), _pruned(self.by_item @ kept))


def collect_keyphrases(log: Log, settings: KeyphraseSettings) -> Keyphrases:
    """Take keyphrases from the user's list, else from reviews, whole queries or attributes."""
    given = None if settings.path is None else read_keyphrase_list(Path(settings.path))
    if log.reviews is not None:
        from hypersar.text.review_phrases import phrases_in_reviews

        names, by_row = phrases_in_reviews(log, log.reviews.tolist(), given, settings)
    else:
        names = given or (list(shared_queries(log).index) or _common_labels(log))[: settings.count]
        by_row = _of_rows(log, names)
    return Keyphrases(names, *_counted(log, by_row, names), given is not None).gated(log, by_row)


def _of_rows(log: Log, names: list[str]) -> sp.csr_array:
    return _among(log.queries, names)[log.query]


def _of_attributes(catalogue: Catalogue, names: list[str]) -> sp.csr_array:
    values = labels(catalogue)
    return (values.by_item @ _among(map(plain, values.names), names)).sign()


def _counted(log: Log, by_row: sp.csr_array, names: list[str]) -> tuple[sp.csr_array, sp.csr_array]:
    """An item that no row describes, such as a new one, is described by its attributes."""
    users, items = one_hot(log.owner, len(log.users)), one_hot(log.item, len(log.items))
    by_item = items.T @ by_row
    unlabelled = sp.diags_array((by_item.sum(axis=1) == 0).astype(np.float32))
    by_attributes = unlabelled @ _of_attributes(log.catalogue, names)
    return _pruned(users.T @ by_row), _pruned(by_item + by_attributes)


def _pruned(counts: sp.sparray) -> sp.csr_array:
    counts = sp.csr_array(counts)
    counts.eliminate_zeros()
    return counts


def _among(texts: Iterable[str], names: list[str]) -> sp.csr_array:
    """Return texts by keyphrases, with 1 where the text is the keyphrase."""
    numbers = {phrase(name): number for number, name in enumerate(names) if name}
    return one_hot(np.array([numbers.get(phrase(text), -1) for text in texts], int), len(names))


def read_keyphrase_list(path: Path) -> list[str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise HypersarError(f"Could not read keyphrases.path as UTF-8 text: {error}") from error
    names = {phrase(line): line.strip() for line in lines if line.strip()}
    if not names:
        raise HypersarError(f"{path} lists no keyphrases. Give one on each line.")
    return list(names.values())


def _common_labels(log: Log) -> list[str]:
    """Return the attribute values that several items have, the commonest first."""
    values, uses = labels(log.catalogue), Counter[str]()
    for name, count in zip(values.names, np.bincount(values.by_item.indices), strict=True):
        uses[phrase(plain(name))] += count
    return sorted((text for text in uses if uses[text] > 1), key=lambda text: (-uses[text], text))
