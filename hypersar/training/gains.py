"""What each signal is worth: the NDCG@10 lost when its features are the same for all candidates."""

import numpy as np

from hypersar.evaluation.metrics import per_row
from hypersar.ranking.features import FIRST_RANK, FIRST_SCORE, MODEL_SCORE, RELATIVE, Inputs
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reranker import Reranker
from hypersar.training.examples import Examples


def signal_gains(ranker: Ranker, reranker: Reranker, held: Examples) -> dict[str, float]:
    """The reranker is not trained again without the signal, so the gains do not add up."""
    inputs = Inputs(held.inputs.names, held.inputs.values.astype(np.float32, order="C"))
    place = {name: number for number, name in enumerate(inputs.names)}
    # For the model and each signal: its inputs, and its part of the first-stage score.
    places, parts = dict[str, list[int]](), dict[str, np.ndarray]()
    if ranker.scorer is not None:
        places["model"], parts["model"] = [place[MODEL_SCORE]], inputs.values[:, place[MODEL_SCORE]]
    for feature, signal in ranker.signals.owners.items():
        own = [place[name] for name in (feature.name, feature.name + RELATIVE) if name in place]
        if own:
            value, is_root = inputs.values[:, own[0]], feature.name + RELATIVE in place
            part = ranker.weights.get(feature, 0) * (value**2 if is_root else value)
            places.setdefault(signal.tag, []).extend(own)
            parts[signal.tag] = parts.get(signal.tag, 0) + part

    def ndcg(first: np.ndarray, values: np.ndarray) -> float:
        ranks = _places(first + reranker.corrections(Inputs(inputs.names, values))) + 1
        return float((per_row("ndcg@10", ranks) * held.chosen).sum() / held.total_weight)

    whole, gains = ndcg(held.first, inputs.values), {}
    for tag, own in places.items():
        # Ties must not keep the order that the signal gave them.
        first = held.first - parts[tag] + 0.01 * np.random.default_rng(0).random(held.first.shape)
        values = inputs.values.copy()
        values[:, own] = values[:, own].mean(axis=2, keepdims=True)
        values[:, place[FIRST_SCORE]] = first - first.max(axis=1, keepdims=True)
        values[:, place[FIRST_RANK]] = np.log1p(_places(first))
        gains[tag] = whole - ndcg(first, values)
    return gains


def _places(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, axis=1, kind="stable").argsort(axis=1)
