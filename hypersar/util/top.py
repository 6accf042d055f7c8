"""The best k of each row of scores. Ties go to the lower number; EXCLUDED never appears."""

import numba
import numpy as np

from hypersar.util.compiled import compiled

EXCLUDED, PADDING = -np.inf, -1
RUN = 64


def top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """Return up to k places of one row, best first."""
    best = top_of_rows(scores[None], k)[0]
    return best[best != PADDING]


def top_of_rows(scores: np.ndarray, k: int) -> np.ndarray:
    """Return [rows, k] places, best first, padded with PADDING. k stops at the rows' length."""
    best = np.full((len(scores), min(k, scores.shape[1])), PADDING, np.int64)
    if best.size:
        _top_of_rows(np.ascontiguousarray(scores, np.float32), best)
    return best


def distinct_in_rows(items: np.ndarray) -> np.ndarray:
    """Sort each row, and turn its repeats into PADDING."""
    items = np.sort(items, axis=1)
    items[:, 1:][items[:, 1:] == items[:, :-1]] = PADDING
    return items


def picked(values: np.ndarray, places: np.ndarray, padding: float = PADDING) -> np.ndarray:
    """Return each row's values at its row of `places`, with `padding` for PADDING."""
    return np.where(places == PADDING, padding, values[np.arange(len(values))[:, None], places])


def top_of_found(items: np.ndarray, values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """As `top_of_sparse` over 0, for each row's sorted `items` and their `values`."""
    best = top_of_rows(np.where(values > 0, values, EXCLUDED), k)
    return picked(items, best), picked(values, best, 0)


@numba.njit(inline="always")
def _is_worse(value: float, item: int, other_value: float, other_item: int) -> bool:
    return (value < other_value) | ((value == other_value) & (item > other_item))


@compiled()
def sink(values: np.ndarray, items: np.ndarray, size: int, value: float, item: int) -> None:
    """Replace the root of a heap whose root is its worst entry."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += _is_worse(values[child + 1], items[child + 1], values[child], items[child])
        if not _is_worse(values[child], items[child], value, item):
            break
        values[place], items[place] = values[child], items[child]
        place = child
    values[place], items[place] = value, item


@compiled()
def _sort(values: np.ndarray, items: np.ndarray) -> None:
    for size in range(len(items) - 1, 0, -1):
        worst_value, worst_item = values[0], items[0]
        sink(values, items, size, values[size], items[size])
        values[size], items[size] = worst_value, worst_item


@compiled()
def _maxima(scores: np.ndarray, maxima: np.ndarray) -> None:
    """Deal the scores out among the maxima, and keep each one's greatest."""
    maxima[:] = EXCLUDED
    for start in range(0, len(scores), len(maxima)):
        run = scores[start : start + len(maxima)]
        for place in range(len(run)):
            maxima[place] = run[place] if run[place] > maxima[place] else maxima[place]


@compiled()
def _top_of_rows(scores: np.ndarray, best: np.ndarray) -> None:
    k = best.shape[1]
    values, maxima = np.empty(k, np.float32), np.empty(max(4 * k, RUN), np.float32)
    for row in range(len(scores)):
        # At least k scores reach the k-th of the maxima, so few that start there are replaced.
        _maxima(scores[row], maxima)
        items = best[row]
        values[:] = np.nextafter(np.partition(maxima, len(maxima) - k)[-k], np.float32(EXCLUDED))
        for start in range(0, scores.shape[1], RUN):
            run, floor = scores[row, start : start + RUN], values[0]
            # Counting has no branch, so most runs are passed over many scores at a time.
            better = 0
            for place in range(len(run)):
                better += run[place] > floor
            for place in range(len(run) if better else 0):
                if run[place] > values[0]:
                    sink(values, items, k, run[place], start + place)
        _sort(values, items)


@compiled()
def top_of_sparse(
    starts: np.ndarray, columns: np.ndarray, data: np.ndarray, k: int, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """As `top_of_rows`, for a CSR matrix's entries over a `floor`. Returns their values too."""
    best = np.full((len(starts) - 1, k), PADDING, np.int64)
    kept = np.full(best.shape, floor, np.float32)
    for row in range(len(best)):
        size = min(k, starts[row + 1] - starts[row])
        values, items = kept[row, :size], best[row, :size]
        for entry in range(starts[row], starts[row + 1]):
            if _is_worse(values[0], items[0], data[entry], columns[entry]):
                sink(values, items, size, data[entry], np.int64(columns[entry]))
        _sort(values, items)
    return best, kept


@compiled()
def ranks_in_rows(scores: np.ndarray, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return the place, from 1, of each item in its row, or 0 if it is excluded."""
    ranks = np.zeros(len(items), np.int32)
    for n in range(len(items)):
        row, item = scores[rows[n]], items[n]
        if item < len(row) and row[item] > EXCLUDED:
            score, before, after, ahead = row[item], row[:item], row[item + 1 :], 0
            for other in range(len(before)):
                ahead += before[other] >= score
            for other in range(len(after)):
                ahead += after[other] > score
            ranks[n] = ahead + 1
    return ranks
