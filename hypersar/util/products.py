"""Dot products that are each summed in one order, whatever the batch.

BLAS is quicker, but rounds a lone request and a batch differently, which would reorder near ties.
"""

import numpy as np

from hypersar.util.compiled import compiled

RUN = 64


@compiled(fastmath={"reassoc", "contract"})
def dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for place in range(len(first)):
        total += first[place] * np.float32(second[place])
    return total


@compiled()
def products(vectors: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return vectors @ items.T."""
    out = np.empty((len(vectors), len(items)), np.float32)
    # The items are the larger, and so are read once.
    for item in range(len(items)):
        for row in range(len(vectors)):
            out[row, item] = dot(vectors[row], items[item])
    return out


@compiled()
def products_at(vectors: np.ndarray, items: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return each vector's products with the items that its row of `wanted` names."""
    out = np.empty(wanted.shape, np.float32)
    for row in range(len(vectors)):
        for place in range(wanted.shape[1]):
            out[row, place] = dot(vectors[row], items[wanted[row, place]])
    return out


@compiled()
def refine(
    scores: np.ndarray,
    offsets: np.ndarray,
    vectors: np.ndarray,
    items: np.ndarray,
    rows: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    """`scores` is offsets + vectors @ items.T, as BLAS gave it.

    For each n, sum again in order the scores of `rows[n]` that are over `low[n]`, up to `high[n]`.
    """
    for n, row in enumerate(rows):
        least, most = low[n], high[n]
        for start in range(0, scores.shape[1], RUN):
            run, inside = scores[row, start : start + RUN], 0
            # Counting has no branch, so most runs are passed over many scores at a time.
            for place in range(len(run)):
                inside += (run[place] > least) & (run[place] <= most)
            for place in range(len(run) if inside else 0):
                if least < run[place] <= most:
                    item = start + place
                    run[place] = offsets[row, item] + dot(vectors[row], items[item])
