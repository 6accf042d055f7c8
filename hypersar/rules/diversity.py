"""With `diversity`, an item gives way to others while one with a like title is just above it.

This is maximal marginal relevance in a sliding window, so a page never depends on later ones. It
never lifts an item that does not match over one that does.
"""

import numpy as np

from hypersar.data.catalogue import Catalogue
from hypersar.rules.listing import Entries
from hypersar.text.tokenise import words
from hypersar.util.compiled import compiled
from hypersar.util.errors import HypersarError
from hypersar.util.sparse_rows import SparseRows

# An item is compared with so many above it, and competes with so many that are not yet placed.
WINDOW, LOOKAHEAD = 9, 100
# At diversity=1, the log odds lost for the same title: see scripts/accuracy/diversity.py.
PENALTY = 7.0
DEEPEST = 20_000


def needed_for(count: int) -> int:
    """Return how many items it takes to fill so many places."""
    if count > DEEPEST:
        raise HypersarError(f"With diversity, the limit of offset + k is {DEEPEST:,}.")
    return count + LOOKAHEAD


def diversified(
    entries: Entries, is_match: np.ndarray, catalogue: Catalogue, strength: float, count: int
) -> np.ndarray:
    """Return the places in `entries` of the first `count`. `strength` is in their scores' units."""
    if "title" not in catalogue.columns:
        raise HypersarError("diversity compares titles, and the catalogue has none. Try group_by.")
    numbers: dict[str, int] = {}
    bags = [
        {numbers.setdefault(word, len(numbers)): 1.0 for word in words(title)}
        for title in catalogue.titles_of(entries.items)
    ]
    titles, order = (
        SparseRows.of_bags(bags, len(numbers)),
        np.empty(min(count, len(bags)), np.int64),
    )
    scores, penalty = entries.scores.astype(np.float64), PENALTY * strength
    _place(titles.starts, titles.columns, titles.width, scores, is_match, penalty, LOOKAHEAD, order)
    return order


@compiled()
def _place(
    starts: np.ndarray,
    words: np.ndarray,
    width: int,
    scores: np.ndarray,
    is_match: np.ndarray,
    penalty: float,
    lookahead: int,
    order: np.ndarray,
) -> None:
    """Likeness is the Jaccard index of two titles' words. Its square spares the slightly alike."""
    waiting, sizes = list(range(min(lookahead, len(scores)))), np.diff(starts)
    above, shared = np.zeros((width, WINDOW), np.int32), np.empty(WINDOW, np.int32)
    above_sizes = np.zeros(WINDOW, np.int64)
    for place in range(len(order)):
        best, best_score, match_waits = 0, -np.inf, False
        for turn, entry in enumerate(waiting):
            if scores[entry] <= best_score:
                break
            if match_waits and not is_match[entry]:
                continue
            match_waits |= is_match[entry]
            shared[:], likeness = 0, 0.0
            for word in words[starts[entry] : starts[entry + 1]]:
                shared[:] += above[word]
            for slot in range(WINDOW):
                either = sizes[entry] + above_sizes[slot] - shared[slot]
                likeness = max(likeness, shared[slot] / max(either, 1))
            score = scores[entry] - penalty * likeness**2
            if score > best_score:
                best, best_score = turn, score
        order[place], slot = waiting.pop(best), place % WINDOW
        if place + lookahead < len(scores):
            waiting.append(place + lookahead)
        if place >= WINDOW:
            gone = order[place - WINDOW]
            above[words[starts[gone] : starts[gone + 1]], slot] = 0
        above[words[starts[order[place]] : starts[order[place] + 1]], slot] = 1
        above_sizes[slot] = sizes[order[place]]
