"""Texts by their runs of three characters, to find those that are spelt alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypersar.util.compiled import compiled
from hypersar.util.scratch import scratch
from hypersar.util.sparse_rows import SparseRows
from hypersar.util.top import PADDING, RUN, sink

CODE_BITS, TEXTS_AT_ONCE = 21, 50_000


def code_points(texts: Sequence[str] | np.ndarray) -> np.ndarray:
    """Return the characters of some texts, end to end."""
    return np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)


def trigrams(texts: Sequence[str] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each trigram of each text, the text's number and the trigram as a number."""
    points = code_points(texts).astype(np.int64)
    text = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    codes = (points[:-2] << 2 * CODE_BITS) | (points[1:-1] << CODE_BITS) | points[2:]
    inside = text[:-2] == text[2:]
    return text[:-2][inside], codes[inside]


def index_trigrams(texts: Sequence[str] | np.ndarray) -> tuple[np.ndarray, sp.csr_array]:
    """Return the sorted trigrams, and a table of them by the texts, with a byte for each 1."""
    sizes = (np.fromiter(map(len, texts), np.int32, len(texts)) - 2).clip(0)
    starts = np.append(np.int32(0), sizes.cumsum(dtype=np.int32))
    columns, parts = np.empty(starts[-1], np.int32), []
    for first in range(0, len(texts) + 1, TEXTS_AT_ONCE):
        numbers, own = pd.factorize(trigrams(texts[first : first + TEXTS_AT_ONCE])[1])
        (part := columns[starts[first] :][: len(numbers)])[:] = numbers
        parts.append((part, own))
    known = np.unique(np.concatenate([own for _, own in parts]))
    for part, own in parts:
        part[:] = known.searchsorted(own)[part]
    by_text = sp.csr_array((np.ones(len(columns), bool), columns, starts), (len(texts), len(known)))
    table = sp.csr_array(by_text.T)
    table.sum_duplicates()
    table.data = table.data.view(np.uint8)
    return known, table


def trigram_shares(texts: Sequence[str], known: np.ndarray) -> SparseRows:
    """Return texts by the `known` trigrams. Times their table, it is the share that others have."""
    text, codes = trigrams(texts)
    sizes = np.bincount(text, minlength=len(texts))
    places = known.searchsorted(codes)
    found = places < len(known)
    found[found] = known[places[found]] == codes[found]
    starts = text[found].searchsorted(np.arange(len(texts) + 1))
    shares = (1 / sizes[text[found]]).astype(np.float32)
    return SparseRows(starts, places[found].astype(np.int32), shares, len(known))


def most_alike(
    shares: SparseRows,
    lengths: np.ndarray,
    table: sp.csr_array,
    table_lengths: np.ndarray,
    own: np.ndarray,
    k: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each text, the k of a table's with the greatest Dice coefficients, and those.

    `shares` are the texts' `trigram_shares`. `own` has their numbers in the table, or -1.
    """
    best, dice = np.full((len(own), k), PADDING), np.zeros((len(own), k), np.float32)
    parts = shares.starts, shares.columns, shares.values, table.indptr, table.indices
    _most_alike(*parts, lengths, table_lengths, own, scratch(table.shape[1])[0], best, dice)
    return best, dice


@compiled()
def _most_alike(
    starts: np.ndarray,
    columns: np.ndarray,
    shares: np.ndarray,
    table_starts: np.ndarray,
    table_texts: np.ndarray,
    lengths: np.ndarray,
    table_lengths: np.ndarray,
    own: np.ndarray,
    shared: np.ndarray,
    best: np.ndarray,
    dice: np.ndarray,
) -> None:
    for row, length in enumerate(lengths):
        for entry in range(starts[row], starts[row + 1]):
            share, trigram = shares[entry], columns[entry]
            for text in table_texts[table_starts[trigram] : table_starts[trigram + 1]]:
                shared[np.uint32(text)] += share
        shared[own[row]], twice = 0, np.float32(2) * length
        for first in range(0, len(table_lengths), RUN):
            sizes, bar, better = table_lengths[first : first + RUN], dice[row, 0], 0
            run = shared[first : first + len(sizes)]
            for n in range(len(run)):
                better += twice * run[n] > bar * (length + sizes[n])
            for n in range(len(run) if better else 0):
                value = min(twice * run[n] / (length + sizes[n]), np.float32(1))
                if value > dice[row, 0]:
                    sink(dice[row], best[row], best.shape[1], value, first + n)
            run[:] = 0
