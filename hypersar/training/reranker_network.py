"""The reranker as a PyTorch module. `Reranker` has its formula."""

import numpy as np
import torch
from torch import Tensor, nn

from hypersar.models.nn.sampling import Batch
from hypersar.models.trainable import Learner
from hypersar.ranking.reranker import Reranker
from hypersar.training.examples import Examples

HIDDEN, SAMPLED_REQUESTS = 32, 1000
# The first stage counts for as much as so many training requests.
PRIOR_REQUESTS = 100


class Network(Learner):
    """Trains on some of the `examples`, with standardised inputs. It starts by adding nothing."""

    def __init__(self, examples: Examples, trained: np.ndarray, seed: int) -> None:
        super().__init__()
        self.examples, self.trained, self.rows, self.seed = examples, trained, len(trained), seed
        inputs, count = torch.from_numpy(examples.inputs.values), len(examples.inputs.names)
        self.low, self.high = inputs.amin((0, 2)).float(), inputs.amax((0, 2)).float()
        some = examples.take(np.random.default_rng(0).permutation(len(examples))[:SAMPLED_REQUESTS])
        sample = some.inputs.values.transpose(0, 2, 1)[np.isfinite(some.first)].astype(np.float32)
        self.mean = torch.from_numpy(sample.mean(axis=0))
        # A feature that is seldom there must not be blown up.
        spread = torch.maximum(torch.from_numpy(sample.std(axis=0)), (self.high - self.low) / 10)
        self.scale = torch.where(spread > 0, 1 / spread, 0)
        start = (
            torch.randn(HIDDEN, count, generator=torch.Generator().manual_seed(seed)) / count**0.5
        )
        self.inner, self.bias = nn.Parameter(start), nn.Parameter(torch.zeros(HIDDEN))
        self.linear = nn.Parameter(torch.zeros(count))
        self.outer = nn.Parameter(torch.zeros(HIDDEN))

    def batch(self, rows: Tensor, generator: torch.Generator, seed: int) -> Batch:
        """The other candidates are each row's negatives, so none are drawn."""
        return Batch(rows, rows, rows.new_zeros(len(rows), 0), 1, seed)

    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        return self._cross_entropy(self.examples.take(self.trained[batch.rows.numpy()]))

    @torch.no_grad()
    def held_out_loss(self, examples: Examples) -> float:
        return float(self._cross_entropy(examples))

    @torch.no_grad()
    def reranker(self) -> Reranker:
        parts = self.low, self.high, *self._for_raw_inputs(), self.outer
        low, high, linear, inner, bias, outer = (part.numpy().copy() for part in parts)
        names, shrinkage = self.examples.inputs.names, PRIOR_REQUESTS / self.rows
        return Reranker(names, low, high, linear, inner, bias, outer, shrinkage)

    def _for_raw_inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return linear, inner and bias with the standardisation folded in."""
        inner = self.inner * self.scale
        return self.linear * self.scale, inner, self.bias - inner @ self.mean

    def _cross_entropy(self, examples: Examples) -> Tensor:
        x = torch.from_numpy(examples.inputs.values).float()
        linear, inner, bias = self._for_raw_inputs()
        both = torch.bmm(torch.cat([linear[None], inner]).expand(len(x), -1, -1), x)
        hidden = (both[:, 1:] + bias[:, None]).relu()
        first = torch.from_numpy(examples.first).clamp(min=-1e9)
        scores = first + both[:, 0] + (hidden * self.outer[:, None]).sum(1)
        chosen = torch.from_numpy(examples.chosen)
        return -(scores.log_softmax(1) * chosen).sum() / chosen.sum()
