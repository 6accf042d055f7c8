"""Stage 2: describe each candidate by the numbers that the reranker reads."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Candidates
from hypersar.signals.feature import Feature
from hypersar.signals.signal_set import SignalSet
from hypersar.util.compiled import compiled

# The first stage's own inputs. The two scores are given relative to the best candidate's.
FIRST_SCORE, FIRST_RANK, MODEL_SCORE = OF_FIRST_STAGE = "first score", "first rank", "model score"
# A sparse feature gives two inputs: its root, and its share of the best candidate's value.
RELATIVE = ", relative"


@dataclass(frozen=True)
class Inputs:
    """`values` is [B, F, C], for B requests, the F inputs of these `names`, and C candidates."""

    names: list[str]
    values: np.ndarray

    def only(self, names: list[str]) -> "Inputs":
        """Return some inputs in their order. One that no signal had a value for is 0."""
        if names == self.names:
            return self
        known = {name: place for place, name in enumerate(self.names)}
        places = np.array([known.get(name, -1) for name in names])
        values = self.values.take(places, axis=1)
        values[:, places < 0] = 0
        return Inputs(names, values)


def features_behind(inputs: list[str]) -> set[str]:
    """Return the names of the signals' features from which these inputs are made."""
    return {name.removesuffix(RELATIVE) for name in inputs} - set(OF_FIRST_STAGE)


def compute_features(
    signals: SignalSet, weights: Mapping[Feature, np.float32], batch: Batch, head: Candidates
) -> Inputs:
    """`weights` are those of the first-stage scores that the `head` has."""
    sparse = {feature: rows.at(head.items) for feature, rows in head.hits.items()}
    features = {k: v for k, v in signals.compute(batch, head.items).items() if k not in sparse}
    features |= sparse
    names = [
        *OF_FIRST_STAGE,
        *(one.name for one in features),
        *(one.name + RELATIVE for one in sparse),
    ]
    values = np.empty((len(batch), len(names), head.items.shape[1]), np.float32)
    first = np.where(head.mask, head.scores, 0)
    model = first.copy()
    for place, (feature, found) in enumerate(features.items(), len(OF_FIRST_STAGE)):
        values[:, place] = found
        if weight := weights.get(feature):
            model -= weight * values[:, place]
    _transform(values, first, model, head.mask, len(sparse))
    return Inputs(names, values)


@compiled()
def _transform(
    values: np.ndarray, first: np.ndarray, model: np.ndarray, mask: np.ndarray, sparse: int
) -> None:
    """Fill in the first stage's inputs, and give each of the last `sparse` features its two."""
    start, places = values.shape[1] - 2 * sparse, values.shape[2]
    for row in range(len(values)):
        own, present, best_model = first[row], mask[row], np.float32(-1e30)
        for place in range(places):
            if present[place]:
                best_model = max(best_model, model[row, place])
        for place in range(places):
            ahead = 0
            for other in range(places):
                is_tied = (own[other] == own[place]) & (other < place)
                ahead += present[other] & ((own[other] > own[place]) | is_tied)
            values[row, 0, place] = own[place] - own[0] if present[place] else 0
            values[row, 1, place] = np.log1p(ahead)
            values[row, 2, place] = model[row, place] - best_model if present[place] else 0
        for number in range(start, start + sparse):
            feature, best = values[row, number], np.float32(1e-12)
            for place in range(places):
                best = max(best, feature[place])
            for place in range(places):
                values[row, number + sparse, place] = feature[place] / best
                feature[place] = np.sqrt(max(feature[place], np.float32(0)))
