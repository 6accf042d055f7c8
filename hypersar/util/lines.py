"""Sparse lines, one for each request of a batch, without SciPy's cost for each call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hypersar.util.compiled import compiled
from hypersar.util.top import NOTHING, top_of_sparse

LINES_AT_ONCE = 512


@dataclass(slots=True)
class Lines:
    """A CSR matrix of `width` columns. A line's columns are in no order."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    width: int

    @classmethod
    def of(cls, columns: Sequence[np.ndarray], values: Sequence[np.ndarray], width: int) -> "Lines":
        starts = np.cumsum([0, *map(len, columns)])
        joined = np.concatenate(columns, dtype=np.int32), np.concatenate(values, dtype=np.float32)
        return cls(starts, *joined, width)

    @classmethod
    def of_bags(cls, bags: Sequence[Mapping[int, float]], width: int) -> "Lines":
        columns = np.array([column for bag in bags for column in bag], np.int32)
        values = np.array([value for bag in bags for value in bag.values()], np.float32)
        return cls(np.cumsum([0, *map(len, bags)]), columns, values, width)

    @classmethod
    def of_matrix(cls, matrix: sp.csr_array) -> "Lines":
        starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
        return cls(starts, columns, matrix.data.astype(np.float32), matrix.shape[1])

    def __matmul__(self, table: sp.csr_array) -> "Lines":
        if self.width != table.shape[0]:
            raise ValueError(f"Lines of width {self.width} do not fit a table of {table.shape}.")
        parts = table.indptr, table.indices, table.data, table.shape[1]
        starts, columns, values = _product(self.starts, self.columns, self.values, *parts)
        return Lines(starts, columns, values, table.shape[1])

    @property
    def rows(self) -> np.ndarray:
        """Each entry's line."""
        return np.repeat(np.arange(len(self.starts) - 1), self.starts[1:] - self.starts[:-1])

    def columns_of(self, line: int) -> np.ndarray:
        return self.columns[self.starts[line] : self.starts[line + 1]]

    def take(self, lines: np.ndarray) -> "Lines":
        starts, columns, values = _take(self.starts, self.columns, self.values, lines)
        return Lines(starts, columns, values, self.width)

    def having(self, values: np.ndarray) -> "Lines":
        return Lines(self.starts, self.columns, values.astype(np.float32, copy=False), self.width)

    def where(self, kept: np.ndarray) -> "Lines":
        places = np.flatnonzero(kept)
        starts = places.searchsorted(self.starts)
        return Lines(starts, self.columns[places], self.values[places], self.width)

    def scaled(self, factors: np.ndarray) -> "Lines":
        """Multiply each line by its factor."""
        return self.having(self.values * factors[self.rows])

    def at(self, columns: np.ndarray) -> np.ndarray:
        """Return each line's values at its line of `columns`, with 0 for NOTHING."""
        return _look_up(self.starts, self.columns, self.values, self.width, columns)

    def dot_at(self, table: sp.csr_array, rows: np.ndarray) -> np.ndarray:
        """Return each line's products with those rows of `table` that its line of `rows` names."""
        parts = table.indptr, table.indices, table.data
        return _dot_at(self.starts, self.columns, self.values, self.width, *parts, rows)

    def add_to(self, dense: np.ndarray, weight: float) -> None:
        _add(self.starts, self.columns, self.values, np.float32(weight), dense)

    def best(self, k: int, scores: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return each line's best k columns and their values, of those that `scores` leaves in."""
        values = self.values
        if scores is not None:
            values = _left_in(self.starts, self.columns, values, scores)
        return top_of_sparse(self.starts, self.columns, values, k)


def as_table(matrix: sp.sparray) -> sp.csr_array:
    """Return a matrix in the types that `Lines` is compiled for."""
    csr = sp.csr_array(matrix, dtype=np.float32)
    csr.indices, csr.indptr = csr.indices.astype(np.int32), csr.indptr.astype(np.int32)
    return csr


def table_of_best(columns: np.ndarray, values: np.ndarray, width: int) -> sp.csr_array:
    kept = columns != NOTHING
    starts = np.append(0, kept.sum(axis=1).cumsum())
    return as_table(sp.csr_array((values[kept], columns[kept], starts), (len(columns), width)))


def best_of_product(left: sp.sparray, right: sp.sparray, k: int) -> sp.csr_array:
    """Return the k largest entries of each row of a square product, off its diagonal."""
    left, right, parts = sp.csr_array(left), as_table(right), []
    for first in range(0, left.shape[0], LINES_AT_ONCE):
        lines = Lines.of_matrix(left[first : first + LINES_AT_ONCE]) @ right
        lines.values[lines.columns == lines.rows + first] = 0
        columns, values = lines.best(k)
        parts.append(table_of_best(columns, values, right.shape[1]))
    return as_table(sp.vstack(parts))


@compiled()
def _product(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    table_starts: np.ndarray,
    table_columns: np.ndarray,
    table_values: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = 1
    for line in range(len(starts) - 1):
        reached = 0
        for source in columns[starts[line] : starts[line + 1]]:
            reached += table_starts[source + 1] - table_starts[source]
        room += min(reached, width)
    ends, size = np.zeros(len(starts), np.int64), 0
    found, sums = np.empty(room, np.int32), np.empty(room, np.float32)
    total, is_new = np.zeros(width, np.float32), np.ones(width, np.uint8)
    for line in range(len(starts) - 1):
        for entry in range(starts[line], starts[line + 1]):
            source, factor = columns[entry], values[entry]
            for place in range(
                np.uint64(table_starts[source]), np.uint64(table_starts[source + 1])
            ):
                column = np.uint32(table_columns[place])
                total[column] += factor * table_values[place]
                # Writing first and counting after avoids a branch that cannot be predicted.
                found[np.uint64(size)] = column
                size += is_new[column]
                is_new[column] = 0
        for place in range(np.uint64(ends[line]), np.uint64(size)):
            column = np.uint32(found[place])
            sums[place], total[column], is_new[column] = total[column], 0, 1
        ends[line + 1] = size
    return ends, found[:size], sums[:size]


@compiled()
def _take(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, lines: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ends = np.zeros(len(lines) + 1, np.int64)
    for place, line in enumerate(lines):
        ends[place + 1] = ends[place] + starts[line + 1] - starts[line]
    found, copies = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float32)
    for place, line in enumerate(lines):
        source, target = np.uint64(starts[line]), np.uint64(ends[place])
        for entry in range(np.uint64(ends[place + 1] - ends[place])):
            found[target + entry], copies[target + entry] = (
                columns[source + entry],
                values[source + entry],
            )
    return ends, found, copies


@compiled()
def _spread(dense: np.ndarray, columns: np.ndarray, values: np.ndarray, factor: float) -> None:
    for entry in range(len(columns)):
        dense[np.uint32(columns[entry])] = factor * values[entry]


@compiled()
def _look_up(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int, wanted: np.ndarray
) -> np.ndarray:
    # NOTHING is -1, and so reads the spare last entry.
    out, dense = np.empty(wanted.shape, np.float32), np.zeros(width + 1, np.float32)
    for line in range(len(wanted)):
        span = slice(starts[line], starts[line + 1])
        _spread(dense, columns[span], values[span], np.float32(1))
        for place in range(wanted.shape[1]):
            out[line, place] = dense[wanted[line, place]]
        _spread(dense, columns[span], values[span], np.float32(0))
    return out


@compiled()
def _dot_at(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    width: int,
    table_starts: np.ndarray,
    table_columns: np.ndarray,
    table_values: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    out, dense = np.zeros(rows.shape, np.float32), np.zeros(width, np.float32)
    for line in range(len(rows)):
        span = slice(starts[line], starts[line + 1])
        _spread(dense, columns[span], values[span], np.float32(1))
        for place in range(rows.shape[1]):
            row = rows[line, place]
            if row != NOTHING:
                total = np.float32(0)
                for entry in range(np.uint64(table_starts[row]), np.uint64(table_starts[row + 1])):
                    total += dense[np.uint32(table_columns[entry])] * table_values[entry]
                out[line, place] = total
        _spread(dense, columns[span], values[span], np.float32(0))
    return out


@compiled()
def _add(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, weight: float, dense: np.ndarray
) -> None:
    for line in range(len(dense)):
        for entry in range(np.uint64(starts[line]), np.uint64(starts[line + 1])):
            dense[line, np.uint32(columns[entry])] += weight * values[entry]


@compiled()
def _left_in(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    out = np.empty_like(values)
    for line in range(len(scores)):
        for entry in range(np.uint64(starts[line]), np.uint64(starts[line + 1])):
            out[entry] = values[entry] * (scores[line, np.uint32(columns[entry])] > -np.inf)
    return out
