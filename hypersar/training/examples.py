"""What the reranker learns from: requests' candidates and features, just as they are served."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hypersar.evaluation.replay import Replay
from hypersar.ranking.batching import Asked, in_batches
from hypersar.ranking.features import Inputs, compute_features
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.ranking.retrieval import retrieve
from hypersar.util.sparse import count_pairs
from hypersar.util.sparse_rows import SparseRows


@dataclass(frozen=True)
class Examples:
    """B requests that have a chosen item among their C candidates.

    first: [B, C] first-stage scores, with -inf for padding.
    chosen: [B, C] the weight of the rows in which each candidate was chosen.
    total_weight: The weight of all the rows asked about, also if their item was not retrieved.
    """

    inputs: Inputs
    first: np.ndarray
    chosen: np.ndarray
    total_weight: float

    def __len__(self) -> int:
        return len(self.first)

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        """The list is emptied as it is copied, so that the inputs are not held twice."""
        names = list(dict.fromkeys(name for part in parts for name in part.inputs.names))
        first, chosen = (
            np.concatenate([getattr(p, k) for p in parts]) for k in ("first", "chosen")
        )
        total_weight, end = sum(part.total_weight for part in parts), len(first)
        # Each candidate's inputs lie together, so that a training step is one matrix product.
        values = np.empty((*first.shape, len(names)), np.float16).transpose(0, 2, 1)
        while parts:
            part = parts.pop()
            values[end - len(part) : end], end = part.inputs.only(names).values, end - len(part)
        return cls(Inputs(names, values), first, chosen, total_weight)


def examples_of(ranker: Ranker, requests: Iterable[Request], chosen: sp.csr_array) -> Examples:
    """`chosen` is the requests by the items that answered them."""

    def of_batch(asked: Asked) -> Examples:
        head, own = retrieve(ranker, asked)[0], chosen[list(asked.places)]
        inputs = compute_features(ranker.signals, ranker.weights, asked.batch, head)
        weights = SparseRows.of_matrix(own).at(head.items)
        kept = weights.any(axis=1)
        # Half precision halves the memory, and is finer than any weight can tell.
        inputs = Inputs(inputs.names, inputs.values[kept].astype(np.float16))
        return Examples(inputs, head.scores[kept], weights[kept], float(own.sum()))

    return Examples.joined(list(in_batches(ranker, requests, of_batch)))


def chosen_in(valid: Replay) -> sp.csr_array:
    """Return valid's requests by the items that were chosen."""
    rows = valid.rows
    return count_pairs(
        valid.request, rows.item, (len(valid), len(rows.items)), rows.relative_weight
    )


def valid_examples(ranker: Ranker, valid: Replay, numbers: np.ndarray) -> Iterator[Examples]:
    """Yield the examples of some of valid's requests, just as they were made."""
    valid.prepare(ranker, numbers)
    yield examples_of(ranker, valid.requests(numbers), chosen_in(valid)[numbers])
