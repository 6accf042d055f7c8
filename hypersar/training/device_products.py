"""Evaluation's dense product on the GPU that trained the model."""

import copy
import logging
from dataclasses import replace

import numpy as np
import torch

from hypersar.ranking.path import block_size
from hypersar.ranking.ranker import Ranker
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.products import Multiplier

logger = logging.getLogger(__name__)


class DevicePanels:
    """As `Panels`. Every product has the same number of lines, and so the same kernel."""

    def __init__(self, vectors: np.ndarray, lines: int, device: torch.device) -> None:
        self.columns, self.lines = torch.tensor(vectors, device=device).T.contiguous(), lines

    def times(self, others: np.ndarray) -> np.ndarray:
        padded = self.columns.new_zeros(self.lines, len(self.columns))
        padded[: len(others)] = torch.from_numpy(others)
        return (padded @ self.columns)[: len(others)].cpu().numpy()

    def rounds_as(self, served: Multiplier) -> bool:
        shape = self.lines, len(self.columns)
        probe = np.random.default_rng(0).standard_normal(shape, np.float32)
        return np.array_equal(self.times(probe), served.times(probe))


def scoring_on(device: torch.device, ranker: Ranker) -> Ranker:
    """Return a ranker with the same scores to the bit, which multiplies on a GPU if that allows."""
    if device.type == "cpu" or not isinstance(ranker.scorer, DotScorer):
        return ranker
    panels = DevicePanels(ranker.scorer.items, block_size(ranker), device)
    if not panels.rounds_as(ranker.scorer.panels):
        logger.debug("Scoring on the CPU, as %s rounds otherwise than serving does.", device)
        return ranker
    scorer = copy.copy(ranker.scorer)
    scorer.panels = panels
    return replace(ranker, scorer=scorer)
