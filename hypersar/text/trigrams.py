"""Texts by their runs of three characters, to find those that are spelt alike."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from hypersar.util.sparse import count_pairs
from hypersar.util.sparse_rows import SparseRows, as_csr

CODE_BITS = 21


def trigrams(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each trigram of each text, the text's number and the trigram as a number."""
    joined = "".join(texts).encode("utf-32-le", "surrogatepass")
    points = np.frombuffer(joined, np.uint32).astype(np.int64)
    text = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    codes = (points[:-2] << 2 * CODE_BITS) | (points[1:-1] << CODE_BITS) | points[2:]
    inside = text[:-2] == text[2:]
    return text[:-2][inside], codes[inside]


def index_trigrams(texts: Sequence[str]) -> tuple[np.ndarray, sp.csr_array]:
    """Return the sorted trigrams, and a 0/1 table of them by the texts."""
    text, codes = trigrams(texts)
    known = np.unique(codes)
    table = count_pairs(known.searchsorted(codes), text, (len(known), len(texts)))
    return known, as_csr(table.sign())


def shared_trigrams(texts: Sequence[str], known: np.ndarray, table: sp.csr_array) -> SparseRows:
    """Return the share of each text's trigrams that each indexed text has."""
    text, codes = trigrams(texts)
    sizes = np.bincount(text, minlength=len(texts))
    places = known.searchsorted(codes)
    found = places < len(known)
    found[found] = known[places[found]] == codes[found]
    starts = text[found].searchsorted(np.arange(len(texts) + 1))
    shares = (1 / sizes[text[found]]).astype(np.float32)
    return SparseRows(starts, places[found].astype(np.int32), shares, len(known)) @ table
