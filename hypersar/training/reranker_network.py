"""The reranker as a PyTorch module. `Reranker` has its formula."""

import numpy as np
import torch
from torch import Tensor, nn

from hypersar.models.parts.sampling import Batch
from hypersar.models.trainable import Learner, to_numpy
from hypersar.ranking.reranker import Reranker
from hypersar.training.examples import Examples

HIDDEN, SAMPLED_REQUESTS, REQUESTS_AT_ONCE = 32, 1000, 128
# The first stage counts for as much as so many training requests.
PRIOR_REQUESTS = 100


class TrainingSet:
    """Examples as tensors, with the range, the mean and the scale of each input. x is [B, C, F]."""

    def __init__(self, examples: Examples, device: torch.device) -> None:
        arrays = examples.inputs.values.transpose(0, 2, 1), examples.first, examples.chosen
        self.x, first, self.chosen = (torch.from_numpy(array).to(device) for array in arrays)
        self.names, self.first = examples.inputs.names, first.clamp(min=-1e9)
        parts = [
            part.float().flatten(0, 1).aminmax(dim=0) for part in self.x.split(REQUESTS_AT_ONCE)
        ]
        self.low = torch.stack([part.min for part in parts]).amin(0)
        self.high = torch.stack([part.max for part in parts]).amax(0)
        some = np.random.default_rng(0).permutation(len(examples))[:SAMPLED_REQUESTS]
        sample = self.x[some][np.isfinite(examples.first[some])].float()
        self.mean = sample.mean(0)
        # A feature that is seldom there must not be blown up.
        deviation = (sample - self.mean).square().mean(0).sqrt()
        spread = torch.maximum(deviation, (self.high - self.low) / 10)
        self.scale = torch.where(spread > 0, 1 / spread, 0)


class Network(Learner):
    """Trains on the requests that are not `held` back. It starts by adding nothing."""

    is_recordable = True

    def __init__(self, data: TrainingSet, is_held: np.ndarray, seed: int) -> None:
        super().__init__()
        self.trained, self.held = (
            torch.tensor(np.flatnonzero(marks), device=data.x.device)
            for marks in (~is_held, is_held)
        )
        self.data, self.rows, self.seed, count = data, len(self.trained), seed, len(data.names)
        start = torch.randn(HIDDEN, count, generator=torch.Generator().manual_seed(seed))
        self.inner, self.bias = nn.Parameter(start / count**0.5), nn.Parameter(torch.zeros(HIDDEN))
        self.linear = nn.Parameter(torch.zeros(count))
        self.outer = nn.Parameter(torch.zeros(HIDDEN))

    def batch(self, rows: Tensor, generator: torch.Generator, seed: Tensor) -> Batch:
        """The other candidates are each row's negatives, so none are drawn."""
        return Batch(rows, rows, rows.new_zeros(len(rows), 0), 1, seed)

    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        requests = self.trained[batch.rows]
        return self._cross_entropy(requests) / self.data.chosen[requests].sum()

    @torch.no_grad()
    def held_out_loss(self) -> float:
        return float(sum(map(self._cross_entropy, self.held.split(REQUESTS_AT_ONCE))))

    @torch.no_grad()
    def reranker(self) -> Reranker:
        parts = self.data.low, self.data.high, *self._for_raw_inputs(), self.outer
        low, high, linear, inner, bias, outer = map(to_numpy, parts)
        shrinkage = PRIOR_REQUESTS / self.rows
        return Reranker(self.data.names, low, high, linear, inner, bias, outer, shrinkage)

    def _for_raw_inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return linear, inner and bias with the standardisation folded in."""
        inner = self.inner * self.data.scale
        return self.linear * self.data.scale, inner, self.bias - inner @ self.data.mean

    def _cross_entropy(self, requests: Tensor) -> Tensor:
        x = self.data.x.index_select(0, requests).flatten(0, 1).float()
        linear, inner, bias = self._for_raw_inputs()
        corrections = x @ linear + torch.addmm(bias, x, inner.T).relu_() @ self.outer
        scores = self.data.first[requests] + corrections.view(len(requests), -1)
        return -(scores.log_softmax(1) * self.data.chosen[requests]).sum()
