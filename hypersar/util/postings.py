"""A product with an inverted index, worked out only for the items that are asked about."""

from dataclasses import dataclass, replace
from functools import cached_property

import numba
import numpy as np
import scipy.sparse as sp

from hypersar.util.compiled import compiled
from hypersar.util.sparse_rows import NO_OFFSETS, SparseRows, as_csr, saturated
from hypersar.util.top import EXCLUDED, PADDING, sink, top_of_found

# A search for the best items reads the rarest term, and further ones up to so many postings.
MOST_POSTINGS = 600_000
# It finds this many more than are wanted, as terms may have gone unread.
SPARE = 32
# Sums are kept for so many items at a time, which fit in the cache.
BLOCK = 2**14
# For more than this share of the items, reading all the postings is quicker than searching them.
SEARCHED_SHARE = 0.03
ANY = np.zeros((0, 0), bool)


@dataclass(frozen=True)
class Postings:
    """Stands for `weights @ table`. `at` is exact, and `top` and `nominees` are within a budget.

    weights: [B, terms]. table: [terms, items], with each row's items in order.
    floor, factors: What `saturated` and then `scaled` were given, if they were called.
        `nominees` goes by the plain product.
    budget: The share of MOST_POSTINGS that may be read.
    """

    weights: SparseRows
    table: sp.csr_array
    floor: float | None = None
    factors: np.ndarray | None = None
    budget: float = 1.0

    def saturated(self, floor: float = 0.0) -> "Postings":
        return replace(self, floor=floor)

    def scaled(self, factors: np.ndarray) -> "Postings":
        return replace(self, factors=factors)

    def take(self, rows: np.ndarray) -> "Postings":
        factors = None if self.factors is None else self.factors[rows]
        return replace(self, weights=self.weights.take(rows), factors=factors)

    def everywhere(self) -> SparseRows:
        rows = self.weights @ self.table
        rows = rows if self.floor is None else rows.saturated(self.floor)
        return rows if self.factors is None else rows.scaled(self.factors)

    def at(self, columns: np.ndarray) -> np.ndarray:
        if columns.shape[1] > SEARCHED_SHARE * self.table.shape[1]:
            return self.everywhere().at(columns)
        values = _at(*self._arrays, columns)
        if self.floor is not None:
            values = np.maximum(saturated(values, self.floor), 0)
        if self.factors is not None:
            values *= self.factors[:, None]
        return values

    def top(self, k: int, eligible: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        found = np.sort(
            self.nominees(k + SPARE, ANY if eligible is None else eligible, 1, NO_OFFSETS)
        )
        return top_of_found(found, self.at(found), k)

    def nominees(
        self, k: int, eligible: np.ndarray, weight: float, offsets: np.ndarray
    ) -> np.ndarray:
        best = np.full((len(self.weights.starts) - 1, k), PADDING, np.int64)
        most = int(self.budget * MOST_POSTINGS)
        _nominate(*self._arrays, eligible, np.float32(weight), offsets, most, best)
        return best

    def mark_over(self, floors: np.ndarray, marks: np.ndarray) -> None:
        """It is exact, for a table that holds only ones."""
        if self.factors is not None:
            floors = floors / self.factors.clip(1e-12)
        if self.floor is not None:
            floors = np.where(floors < 1, self.floor + floors * (1 - self.floor), np.inf)
        _mark_over(*self._arrays[:-1], floors, marks)

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        weights, table = self.weights, self.table
        return (
            weights.starts,
            weights.columns,
            weights.values,
            table.indptr,
            table.indices,
            table.data,
        )


def as_postings(matrix: sp.sparray) -> sp.csr_array:
    """Return a matrix as a `table`."""
    table = as_csr(matrix)
    return table if table.has_sorted_indices else table.sorted_indices()


@compiled()
def _at(
    starts: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    table_starts: np.ndarray,
    table_items: np.ndarray,
    table_values: np.ndarray,
    wanted: np.ndarray,
) -> np.ndarray:
    """Binary searches, taken a step at a time for all the items, so that none waits for memory."""
    out, places = np.zeros(wanted.shape, np.float32), np.empty(wanted.shape[1], np.uint32)
    for row in range(len(wanted)):
        own, sums = wanted[row].astype(np.int32), out[row]
        for entry in range(starts[row], starts[row + 1]):
            first, last = table_starts[terms[entry]], table_starts[terms[entry] + 1]
            places[:], size = first, last - first
            while size > 1:
                half = np.uint32(size // 2)
                for n in range(len(own)):
                    places[n] += half * np.uint32(
                        table_items[np.uint32(places[n] + half)] <= own[n]
                    )
                size -= half
            for n in range(len(own) if size else 0):
                if table_items[places[n]] == own[n]:
                    sums[n] += weights[entry] * table_values[places[n]]
    return out


@compiled()
def _nominate(
    starts: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    table_starts: np.ndarray,
    table_items: np.ndarray,
    table_values: np.ndarray,
    eligible: np.ndarray,
    weight: np.float32,
    offsets: np.ndarray,
    most_postings: int,
    best: np.ndarray,
) -> None:
    sums, reached = np.zeros(BLOCK, np.float32), np.empty(BLOCK + 1, np.uint32)
    scores, k = np.empty(best.shape[1], np.float32), best.shape[1]
    for row in range(len(best)):
        own, factors = terms[starts[row] : starts[row + 1]], weights[starts[row] : starts[row + 1]]
        places, ends = table_starts[own], table_starts[own + 1]
        rarest = np.argsort(ends - places, kind="mergesort")
        totals = (ends - places)[rarest].cumsum()
        read = rarest[: max((totals <= most_postings).sum(), (totals == 0).sum() + 1)]
        scores[:], base = EXCLUDED, 0
        while (places[read] < ends[read]).any():
            count = np.uint32(0)
            for term in read:
                first, factor = places[term], factors[term]
                places[term] += np.searchsorted(table_items[first : ends[term]], base + BLOCK)
                for entry in range(np.uint64(first), np.uint64(places[term])):
                    place = np.uint32(table_items[entry] - base)
                    # Writing first and counting after avoids a branch that cannot be predicted.
                    reached[count] = place
                    before = sums[place]
                    sums[place] = before + factor * table_values[entry]
                    count += np.uint32((before == 0) & (sums[place] > 0))
            for place in reached[:count]:
                item = np.uint32(base + place)
                score = weight * sums[place] + (offsets[item] if len(offsets) else np.float32(0))
                sums[place] = 0
                if score > scores[0] and (not len(eligible) or eligible[row, item]):
                    sink(scores, best[row], k, score, np.int64(item))
            base += BLOCK


@compiled()
def _mark_over(
    starts: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    table_starts: np.ndarray,
    table_items: np.ndarray,
    floors: np.ndarray,
    marks: np.ndarray,
) -> None:
    """MaxScore: only the rarer terms are read through, as the others cannot reach the floor."""
    for row in range(len(marks)):
        own, floor = slice(starts[row], starts[row + 1]), floors[row]
        firsts, ends = table_starts[terms[own]], table_starts[terms[own] + 1]
        rarest = np.argsort(ends - firsts, kind="mergesort")
        firsts, ends, factors = firsts[rarest], ends[rarest], weights[own][rarest]
        left = factors[::-1].astype(np.float64).cumsum()[::-1]
        for term in range((left > floor).sum()):
            places = firsts.copy()
            for item in table_items[firsts[term] : ends[term]]:
                if marks[row, np.uint32(item)]:
                    continue
                total, other = np.float64(factors[term]), term + 1
                while other < len(left) and total <= floor < total + left[other]:
                    places[other] = place = _gallop(table_items, places[other], ends[other], item)
                    total += factors[other] * (place < ends[other] and table_items[place] == item)
                    other += 1
                marks[row, np.uint32(item)] = total > floor


@numba.njit(inline="always")
def _gallop(items: np.ndarray, place: int, end: int, item: int) -> int:
    """Return the first place, from this one on, whose item is no less than the given one."""
    step = 1
    while place + step <= end and items[place + step - 1] < item:
        place, step = place + step, 2 * step
    while step > 1:
        step //= 2
        if place + step <= end and items[place + step - 1] < item:
            place += step
    return place
