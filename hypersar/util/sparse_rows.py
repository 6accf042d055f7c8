"""A CSR matrix with a row for each request of a batch, without SciPy's cost for each call."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np
import scipy.sparse as sp

from hypersar.util.compiled import compiled
from hypersar.util.cores import in_threads
from hypersar.util.scratch import scratch
from hypersar.util.top import EXCLUDED, PADDING, top_of_sparse

ROWS_AT_ONCE = 512
NO_OFFSETS = np.zeros(0, np.float32)


@dataclass(slots=True)
class SparseRows:
    """A CSR matrix of `width` columns. A row's columns are in no order.

    `starts`, `columns` and `values` are SciPy's `indptr`, `indices` and `data`.
    """

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    width: int

    @classmethod
    def of(
        cls, columns: Sequence[np.ndarray], values: Sequence[np.ndarray], width: int
    ) -> "SparseRows":
        starts = _starts(columns)
        joined = np.concatenate(columns, dtype=np.int32), np.concatenate(values, dtype=np.float32)
        return cls(starts, *joined, width)

    @classmethod
    def of_bags(cls, bags: Sequence[Mapping[int, float]], width: int) -> "SparseRows":
        columns = np.array([column for bag in bags for column in bag], np.int32)
        values = np.array([value for bag in bags for value in bag.values()], np.float32)
        return cls(_starts(bags), columns, values, width)

    @classmethod
    def of_matrix(cls, matrix: sp.csr_array) -> "SparseRows":
        starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
        return cls(starts, columns, matrix.data.astype(np.float32), matrix.shape[1])

    @classmethod
    def of_dense(cls, dense: np.ndarray) -> "SparseRows":
        """Keep the positive entries."""
        starts, columns, values = _positive(dense)
        return cls(starts, columns, values, dense.shape[1])

    def __matmul__(self, table: sp.csr_array) -> "SparseRows":
        if self.width != table.shape[0]:
            raise ValueError(
                f"SparseRows of width {self.width} do not fit a table of {table.shape}."
            )
        parts = table.indptr, table.indices, table.data, *scratch(table.shape[1])
        starts, columns, values = _product(self.starts, self.columns, self.values, *parts)
        return SparseRows(starts, columns, values, table.shape[1])

    @property
    def entry_rows(self) -> np.ndarray:
        """Each entry's row."""
        return np.arange(len(self.starts) - 1).repeat(self.sizes)

    @property
    def sizes(self) -> np.ndarray:
        """Each row's number of entries."""
        return self.starts[1:] - self.starts[:-1]

    def columns_of(self, row: int) -> np.ndarray:
        return self.columns[self.starts[row] : self.starts[row + 1]]

    def take(self, rows: np.ndarray) -> "SparseRows":
        starts, columns, values = _take(self.starts, self.columns, self.values, rows)
        return SparseRows(starts, columns, values, self.width)

    def with_values(self, values: np.ndarray) -> "SparseRows":
        return SparseRows(
            self.starts, self.columns, values.astype(np.float32, copy=False), self.width
        )

    def where(self, kept: np.ndarray) -> "SparseRows":
        places = kept.nonzero()[0]
        starts = places.searchsorted(self.starts)
        return SparseRows(starts, self.columns[places], self.values[places], self.width)

    def scaled(self, factors: np.ndarray) -> "SparseRows":
        """Multiply each row by its factor."""
        return self.with_values(self.values * factors.repeat(self.sizes))

    def saturated(self, floor: float = 0.0) -> "SparseRows":
        """Map the values from `floor` to 1 onto 0 to 1, and clip the others."""
        over = self.where(self.values > floor) if floor else self
        return over.with_values(saturated(over.values, floor))

    def pooled(self) -> "SparseRows":
        """Divide each row by the root of its number of entries."""
        return self.scaled(np.maximum(self.sizes, 1) ** -0.5)

    def summed(self) -> "SparseRows":
        """Add up the entries of a row that have one column."""
        return self @ _identity(self.width)

    def greatest(self) -> "SparseRows":
        """Keep the greatest of the positive entries of a row that have one column."""
        return self.where(_are_greatest(self.starts, self.columns, self.values, self._zeros))

    def everywhere(self) -> "SparseRows":
        return self

    def at(self, columns: np.ndarray) -> np.ndarray:
        """Return each row's values at its row of `columns`, with 0 for PADDING."""
        return _look_up(self.starts, self.columns, self.values, self._zeros, columns)

    def dot_at(self, table: sp.csr_array, wanted: np.ndarray) -> np.ndarray:
        """Return each row's products with the rows of `table` that its row of `wanted` names."""
        parts = table.indptr, table.indices, table.data
        return _dot_at(self.starts, self.columns, self.values, self._zeros, *parts, wanted)

    def add_to(self, dense: np.ndarray, weight: float | np.float32) -> None:
        _add(self.starts, self.columns, self.values, np.float32(weight), dense)

    def top(self, k: int, eligible: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's best k columns and their values, of those that are `eligible`."""
        values = self.values
        if eligible is not None:
            values = _scored(self.starts, self.columns, values, eligible, np.float32(1), NO_OFFSETS)
        return top_of_sparse(self.starts, self.columns, values, k, 0.0)

    def nominees(
        self, k: int, eligible: np.ndarray, weight: float, offsets: np.ndarray
    ) -> np.ndarray:
        """Return each row's best k `eligible` columns, by weight × value + the column's offset."""
        parts = self.starts, self.columns
        scores = _scored(*parts, self.values, eligible, np.float32(weight), offsets)
        return top_of_sparse(*parts, scores, min(k, self.sizes.max()) or 1, EXCLUDED)[0]

    def mark_over(self, floors: np.ndarray, marks: np.ndarray) -> None:
        """Set the `marks`, [rows, width], of the entries that are over their row's floor."""
        _mark_over(self.starts, self.columns, self.values, floors, marks)

    @property
    def _zeros(self) -> np.ndarray:
        return scratch(self.width)[0]


def saturated(values: np.ndarray, floor: float) -> np.ndarray:
    return np.minimum((values - floor) / (1 - floor) if floor else values, 1)


def as_csr(matrix: sp.sparray) -> sp.csr_array:
    """Return a matrix in the types that `SparseRows` is compiled for."""
    csr = sp.csr_array(matrix, dtype=np.float32)
    csr.indices, csr.indptr = np.asarray(csr.indices, np.int32), np.asarray(csr.indptr, np.int32)
    return csr


def _starts(rows: Sequence[Sized]) -> np.ndarray:
    return np.array([0, *accumulate(map(len, rows))], np.int64)


@lru_cache(4)
def _identity(width: int) -> sp.csr_array:
    return as_csr(sp.eye_array(width))


def csr_of_top(columns: np.ndarray, values: np.ndarray, width: int) -> sp.csr_array:
    kept = columns != PADDING
    starts = np.append(0, kept.sum(axis=1).cumsum())
    return as_csr(sp.csr_array((values[kept], columns[kept], starts), (len(columns), width)))


def top_of_product(left: sp.sparray, right: sp.sparray, k: int) -> sp.csr_array:
    """Return the k largest entries of each row of a square product, off its diagonal."""
    left, right = sp.csr_array(left), as_csr(right)
    used = np.flatnonzero(np.diff(left.indptr))

    def of_rows(some: np.ndarray) -> sp.csr_array:
        rows = SparseRows.of_matrix(left[some]) @ right
        rows.values[rows.columns == some.repeat(rows.sizes)] = 0
        columns, values = rows.top(k)
        return csr_of_top(columns, values, right.shape[1])

    parts = np.array_split(used, len(used) // ROWS_AT_ONCE + 1)
    found = sp.vstack(list(in_threads(of_rows, parts)), format="csr")
    starts = found.indptr[used.searchsorted(np.arange(left.shape[0] + 1))]
    return as_csr(
        sp.csr_array((found.data, found.indices, starts), (left.shape[0], right.shape[1]))
    )


@compiled()
def _product(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    table_starts: np.ndarray,
    table_columns: np.ndarray,
    table_values: np.ndarray,
    total: np.ndarray,
    is_found: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = 1
    for row in range(len(starts) - 1):
        reached = 0
        for source in columns[starts[row] : starts[row + 1]]:
            reached += table_starts[source + 1] - table_starts[source]
        room += min(reached, len(total))
    ends, size = np.zeros(len(starts), np.int64), 0
    found, sums = np.empty(room, np.int32), np.empty(room, np.float32)
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            source, factor = columns[entry], values[entry]
            for place in range(
                np.uint64(table_starts[source]), np.uint64(table_starts[source + 1])
            ):
                column = np.uint32(table_columns[place])
                total[column] += factor * table_values[place]
                # Writing first and counting after avoids a branch that cannot be predicted.
                found[np.uint64(size)] = column
                size += 1 - is_found[column]
                is_found[column] = 1
        for place in range(np.uint64(ends[row]), np.uint64(size)):
            column = np.uint32(found[place])
            sums[place], total[column], is_found[column] = total[column], 0, 0
        ends[row + 1] = size
    return ends, found[:size], sums[:size]


@compiled()
def _positive(dense: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ends, size, room = np.zeros(len(dense) + 1, np.int64), 0, np.count_nonzero(dense > 0) + 1
    columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
    for row in range(len(dense)):
        for column in range(dense.shape[1]):
            columns[size], values[size] = column, dense[row, column]
            size += dense[row, column] > 0
        ends[row + 1] = size
    return ends, columns[:size], values[:size]


@compiled()
def _take(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ends = np.zeros(len(rows) + 1, np.int64)
    for place, row in enumerate(rows):
        ends[place + 1] = ends[place] + starts[row + 1] - starts[row]
    found, copies = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float32)
    for place, row in enumerate(rows):
        source, target = np.uint64(starts[row]), np.uint64(ends[place])
        for entry in range(np.uint64(ends[place + 1] - ends[place])):
            found[target + entry], copies[target + entry] = (
                columns[source + entry],
                values[source + entry],
            )
    return ends, found, copies


@compiled()
def _spread(dense: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
    for entry in range(len(columns)):
        dense[np.uint32(columns[entry])] = values[entry]


@compiled()
def _clear(dense: np.ndarray, columns: np.ndarray) -> None:
    for entry in range(len(columns)):
        dense[np.uint32(columns[entry])] = 0


@compiled()
def _look_up(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    wanted: np.ndarray,
) -> np.ndarray:
    # PADDING is -1, and so reads the spare last entry.
    out = np.empty(wanted.shape, np.float32)
    for row in range(len(wanted)):
        span = slice(starts[row], starts[row + 1])
        _spread(dense, columns[span], values[span])
        for place in range(wanted.shape[1]):
            out[row, place] = dense[wanted[row, place]]
        _clear(dense, columns[span])
    return out


@compiled()
def _are_greatest(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray
) -> np.ndarray:
    kept = np.zeros(len(columns), np.bool_)
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            dense[columns[entry]] = max(dense[columns[entry]], values[entry])
        for entry in range(starts[row], starts[row + 1]):
            if values[entry] == dense[columns[entry]]:
                kept[entry], dense[columns[entry]] = True, 0
    return kept


@compiled()
def _dot_at(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    table_starts: np.ndarray,
    table_columns: np.ndarray,
    table_values: np.ndarray,
    wanted: np.ndarray,
) -> np.ndarray:
    out = np.zeros(wanted.shape, np.float32)
    for row in range(len(wanted)):
        span = slice(starts[row], starts[row + 1])
        _spread(dense, columns[span], values[span])
        for place in range(wanted.shape[1]):
            other = wanted[row, place]
            if other != PADDING:
                total = np.float32(0)
                first, last = np.uint64(table_starts[other]), np.uint64(table_starts[other + 1])
                for entry in range(first, last):
                    total += dense[np.uint32(table_columns[entry])] * table_values[entry]
                out[row, place] = total
        _clear(dense, columns[span])
    return out


@compiled()
def _add(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, weight: float, dense: np.ndarray
) -> None:
    for row in range(len(dense)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            dense[row, np.uint32(columns[entry])] += weight * values[entry]


@compiled()
def _scored(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    eligible: np.ndarray,
    weight: float,
    offsets: np.ndarray,
) -> np.ndarray:
    out = np.empty_like(values)
    for row in range(len(eligible)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column = np.uint32(columns[entry])
            score = weight * values[entry] + (offsets[column] if len(offsets) else np.float32(0))
            out[entry] = score if eligible[row, column] else EXCLUDED
    return out


@compiled()
def _mark_over(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    floors: np.ndarray,
    marks: np.ndarray,
) -> None:
    for row in range(len(marks)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            marks[row, np.uint32(columns[entry])] |= values[entry] > floors[row]
