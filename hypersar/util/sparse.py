"""Sparse matrices of counts."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd
import scipy.sparse as sp


def count_pairs(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], weights: np.ndarray | None = None
) -> sp.csr_array:
    """Sum the weights of each pair. One with a negative number, which is nobody's, is left out."""
    values = np.ones(len(rows), np.float32) if weights is None else weights.astype(np.float32)
    kept = (rows >= 0) & (columns >= 0)
    return sp.csr_array((values[kept], (rows[kept], columns[kept])), shape=shape)


def one_hot(numbers: np.ndarray, size: int) -> sp.csr_array:
    return count_pairs(np.arange(len(numbers)), numbers, (len(numbers), size))


def bag_matrix(bags: Sequence[Sequence[int]], width: int) -> sp.csr_array:
    ends = np.cumsum([0, *map(len, bags)])
    columns = np.fromiter((number for bag in bags for number in bag), np.int64, ends[-1])
    return sp.csr_array((np.ones(ends[-1], np.float32), columns, ends), shape=(len(bags), width))


def bags_of(texts: Sequence[Sequence[str]]) -> tuple[list[str], sp.csr_array]:
    """Return the distinct words of some texts, and a 0/1 matrix of the texts by those."""
    numbers, words = pd.factorize(np.array(list(chain.from_iterable(texts)), object))
    text = np.arange(len(texts)).repeat(np.fromiter(map(len, texts), int, len(texts)))
    return words.tolist(), count_pairs(text, numbers, (len(texts), len(words))).sign()


def scale_rows(matrix: sp.csr_array, power: float = 1.0) -> sp.csr_array:
    """Divide each row by its sum to the `power`. Empty rows stay empty."""
    sums = matrix.sum(axis=1)
    scale = np.where(sums > 0, sums, 1) ** -power
    return sp.csr_array(sp.diags_array(scale) @ matrix, dtype=np.float32)


def unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    parts, shape = (matrix.indices, matrix.indptr), matrix.shape
    lengths = np.sqrt(sp.csr_array((matrix.data**2, *parts), shape) @ np.ones(shape[1], np.float32))
    scales = (1 / lengths.clip(1e-12)).repeat(np.diff(matrix.indptr))
    return sp.csr_array((matrix.data * scales, *parts), shape, dtype=np.float32)


def resized(matrix: sp.csr_array, shape: tuple[int, int]) -> sp.csr_array:
    """Return a copy with empty rows and columns added."""
    matrix = matrix.copy()
    matrix.resize(shape)
    return matrix


def columns_of(matrix: sp.csr_array, row: int) -> np.ndarray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def idf(having: np.ndarray | int, documents: int) -> np.ndarray:
    """BM25's inverse document frequency, for terms that so many of the documents have."""
    return np.log1p((documents - having + 0.5) / (having + 0.5)).astype(np.float32)
