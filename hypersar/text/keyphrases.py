"""The phrases that describe items, and that a user can like or dislike."""

import difflib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.text.tokenise import phrase
from hypersar.util.errors import HypersarError
from hypersar.util.settings import KeyphraseSettings
from hypersar.util.sparse import bag_matrix, one_hot

SHOWN_EACH = 5


@dataclass
class Keyphrases:
    """`by_user` (M) and `by_item` (M′) count the training rows that have each keyphrase."""

    names: list[str]
    by_user: sp.csr_array
    by_item: sp.csr_array

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phrase(name): number for number, name in enumerate(self.names)}

    def number(self, text: str) -> int:
        if (key := phrase(text)) in self._numbers:
            return self._numbers[key]
        if not self.names:
            raise HypersarError("This model has no keyphrases: its log had no queries or reviews.")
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


def collect_keyphrases(log: Log, settings: KeyphraseSettings) -> Keyphrases:
    """Take keyphrases from the user's list, else from reviews, else from whole queries."""
    names = None if settings.path is None else read_keyphrase_list(Path(settings.path))
    if log.reviews is not None:
        from hypersar.text.review_phrases import phrases_in_reviews

        names, by_row = phrases_in_reviews(log, log.reviews.tolist(), names, settings)
    else:
        phrases = [phrase(text) for text in log.queries]
        names = _commonest(log, phrases, settings.count) if names is None else names
        numbers = {phrase(name): number for number, name in enumerate(names)}
        bags = [[numbers[text]] if text in numbers else [] for text in phrases]
        by_row = bag_matrix(bags, len(names))[log.query]
    by_user = sp.csr_array(one_hot(log.user, len(log.users)).T @ by_row)
    by_item = sp.csr_array(one_hot(log.item, len(log.items)).T @ by_row)
    return Keyphrases(names, by_user, by_item)


def read_keyphrase_list(path: Path) -> list[str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise HypersarError(f"Could not read keyphrases.path as UTF-8 text: {error}") from error
    names = {phrase(line): line.strip() for line in lines if line.strip()}
    if not names:
        raise HypersarError(f"{path} lists no keyphrases. Give one on each line.")
    return list(names.values())


def _commonest(log: Log, phrases: list[str], count: int) -> list[str]:
    uses: Counter[str] = Counter()
    for text, rows in zip(phrases[1:], np.bincount(log.query)[1:].tolist(), strict=True):
        uses[text] += rows
    return sorted(uses, key=lambda text: (-uses[text], text))[:count]
