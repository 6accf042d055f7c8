"""Exact retrieval on the device that trains. Only candidates and ranks come back."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hypersar.ranking.first_stage import SPARE, FirstStage
from hypersar.ranking.ranker import Ranker
from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Hits
from hypersar.signals.scorers.dot import as_product
from hypersar.util.top import EXCLUDED, PADDING


def on_device(ranker: Ranker, device: torch.device) -> Ranker:
    """Return a ranker that scans on a GPU. One that has an index keeps to it, as when it serves."""
    if device.type == "cpu" or ranker.item_index or not (scorer := as_product(ranker.scorer)):
        return ranker
    items = torch.from_numpy(scorer.items).to(device)
    return replace(ranker, exact_stage=partial(DeviceStage, items))


class DeviceStage(FirstStage):
    """`scores` is [B, catalogue], on the device of the `items`' vectors."""

    def __init__(
        self, items: Tensor, ranker: Ranker, batch: Batch, hits: Hits, eligible: np.ndarray
    ) -> None:
        super().__init__(ranker, batch, hits, eligible)
        self._sent = partial(torch.as_tensor, device=items.device)
        self.scores = self._sent(self.offsets)[self._sent(self.knows)]
        if self.factors is not None:
            self.scores.addmm_(self._sent(self.factors[0]), items.T)
        for feature, weight in self.weighted.items():
            if len((rows := hits[feature].everywhere()).values):
                places = self._sent(rows.entry_rows * rows.width + rows.columns)
                self.scores.view(-1).index_add_(0, places, self._sent(weight * rows.values))
        self.scores.masked_fill_(~self._sent(eligible), EXCLUDED)

    def exclude(self, items: np.ndarray) -> None:
        present = items != PADDING
        self.scores[self._sent(present.nonzero()[0]), self._sent(items[present])] = EXCLUDED

    def top(self, k: int) -> np.ndarray:
        scores, order = self.scores.sort(dim=1, descending=True, stable=True)
        best = order.masked_fill_(scores == EXCLUDED, PADDING)[:, : k + SPARE]
        return self.in_order(best.cpu().numpy(), k)

    def ranks(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        known = items.clip(max=self.eligible.shape[1] - 1)
        order = self.scores.argsort(dim=1, descending=True, stable=True)
        numbers = torch.arange(1, order.shape[1] + 1, device=order.device).expand_as(order)
        ranks = torch.empty_like(order).scatter_(1, order, numbers) * (self.scores > EXCLUDED)
        return ranks[self._sent(rows), self._sent(known)].cpu().numpy() * (known == items)
