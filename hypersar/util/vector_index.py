"""Approximate search for the greatest dot products, by an inverted file of Faiss's."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hypersar.util.cores import usable_cores

TRAINING_ITEMS_A_LIST, CLUSTERING_ROUNDS, ADDED_AT_ONCE = 40, 8, 50_000
# Faiss's quick kernels need a width that is a multiple of this.
LANES = 16


@dataclass(frozen=True)
class VectorIndex:
    """Vectors at a byte a dimension, in √n lists. `packed` is the index as Faiss writes it."""

    packed: np.ndarray

    @classmethod
    def of(cls, items: np.ndarray, vectors_of: Callable[[np.ndarray], np.ndarray]) -> "VectorIndex":
        """Index some items, whose vectors are asked for a part at a time."""
        faiss = _faiss()
        faiss.omp_set_num_threads(usable_cores())
        lists = int(len(items) ** 0.5)
        some = np.random.default_rng(0).permutation(items)[: lists * TRAINING_ITEMS_A_LIST]
        sample = _padded(vectors_of(np.sort(some)))
        centres = faiss.IndexFlatL2(sample.shape[1])
        clustering = faiss.Clustering(centres.d, lists)
        clustering.niter, clustering.min_points_per_centroid = CLUSTERING_ROUNDS, 1
        clustering.train(sample, centres)
        kinds = faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
        index = faiss.IndexIVFScalarQuantizer(centres, centres.d, lists, *kinds, False)
        index.train(sample)
        for part in np.array_split(items, len(items) // ADDED_AT_ONCE + 1):
            index.add_with_ids(_padded(vectors_of(part)), part)
        # Vectors join the nearest list, but a query reads those that it has the most product with.
        centres.metric_type = faiss.METRIC_INNER_PRODUCT
        return cls(faiss.serialize_index(index))

    @property
    def lists(self) -> int:
        return int(self._index.nlist)

    def search(self, query: np.ndarray, k: int, probes: int, eligible: np.ndarray) -> np.ndarray:
        """Return up to k `eligible` items from so many lists, with PADDING after them."""
        faiss = _faiss()
        bits = np.packbits(eligible, bitorder="little")
        options = faiss.SearchParametersIVF(nprobe=probes, sel=faiss.IDSelectorBitmap(bits))
        return self._index.search(_padded(query[None]), k, params=options)[1][0]

    @cached_property
    def _index(self) -> Any:
        """It reads `packed` in place, so processes that map one file share it."""
        faiss = _faiss()
        return faiss.read_index(
            faiss.ZeroCopyIOReader(faiss.swig_ptr(self.packed), len(self.packed))
        )


def can_use_faiss() -> bool:
    """Return whether Faiss may be loaded on this platform.

    On macOS, the Faiss and torch wheels each bundle an OpenMP runtime, and a process that uses
    both aborts. Any process may import torch later, so Faiss is never loaded there.
    """
    return sys.platform != "darwin"


def _faiss() -> Any:
    """Only a large catalogue pays for the import."""
    import faiss

    return faiss


def _padded(vectors: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(vectors), -(-vectors.shape[1] // LANES) * LANES), np.float32)
    padded[:, : vectors.shape[1]] = vectors
    return padded
