"""Find the texts that are a few edits from another."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from hypersar.text.trigrams import TEXTS_AT_ONCE, code_points
from hypersar.util.compiled import compiled


class NearTexts:
    """Texts by their length and their letters. An edit adds one letter at most, and takes one."""

    def __init__(self, texts: Sequence[str]) -> None:
        lengths = np.fromiter(map(len, texts), np.int32, len(texts))
        parts = (texts[n : n + TEXTS_AT_ONCE] for n in range(0, len(texts) + 1, TEXTS_AT_ONCE))
        self._texts, self._order = texts, np.argsort(lengths, kind="stable")
        self._lengths = lengths[self._order]
        self._letters = np.concatenate(list(map(_letters, parts)))[self._order]

    def within(self, edits: int, text: str) -> list[tuple[int, int]]:
        """Return the place and the distance of each near text. A swap is one edit.

        >>> NearTexts(["matrix", "metric", "matri"]).within(1, "matirx")
        [(0, 1)]
        """
        bounds = np.array([len(text) - edits, len(text) + edits + 1], np.int32)
        first, last = self._lengths.searchsorted(bounds)
        alike = np.bitwise_count(self._letters[first:last] ^ _letters([text])) <= 2 * edits
        texts = {place: self._texts[place] for place in self._order[first:last][alike].tolist()}
        near = process.extract(text, texts, scorer=OSA.distance, score_cutoff=edits, limit=None)
        return [(place, int(distance)) for _, distance, place in near]


def _letters(texts: Sequence[str]) -> np.ndarray:
    return _as_bits(code_points(texts), np.fromiter(map(len, texts), np.int64, len(texts)))


@compiled()
def _as_bits(points: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Letters fall in 32 classes. Each has a bit for being there, and one for being there twice."""
    bits, end = np.zeros(len(lengths), np.uint64), 0
    for text, length in enumerate(lengths):
        once = twice = 0
        for point in points[end : end + length]:
            twice |= once & (1 << (point % 32))
            once |= 1 << (point % 32)
        bits[text], end = np.uint64(once) | np.uint64(twice) << np.uint64(32), end + length
    return bits
