"""Find the texts that are a few edits from another."""

from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA


class NearTexts:
    """Numbered texts, kept by length: an edit changes that by one at most."""

    def __init__(self, numbered: Iterable[tuple[int, str]]) -> None:
        self._by_length: dict[int, tuple[list[int], list[str]]] = {}
        for number, text in numbered:
            numbers, texts = self._by_length.setdefault(len(text), ([], []))
            numbers.append(number)
            texts.append(text)

    def within(self, edits: int, text: str) -> list[tuple[int, int]]:
        """Return the number and the distance of each near text. A swap is one edit.

        >>> NearTexts(enumerate(["matrix", "metric", "matri"])).within(1, "matirx")
        [(0, 1)]
        """
        found = []
        for length in range(len(text) - edits, len(text) + edits + 1):
            numbers, texts = self._by_length.get(length, ([], []))
            near = process.extract(text, texts, scorer=OSA.distance, score_cutoff=edits, limit=None)
            found += [(numbers[place], int(distance)) for _, distance, place in near]
        return found
