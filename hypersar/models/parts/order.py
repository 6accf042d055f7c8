"""A person as their latest items, in order. `SequenceScorer` has the formula."""

from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor, nn

from hypersar.data.log import Log
from hypersar.data.timeline import Timeline, basket_rows
from hypersar.models.trainable import TrainableModel, gather, keep_mask, to_numpy
from hypersar.nn import csr
from hypersar.util.compiled import compiled

STARTING_DECAY = 0.7


class Window(NamedTuple):
    """Each row's earlier `item`s, [rows, window], with their `lag`s in baskets and `weights`."""

    item: Tensor
    lag: Tensor
    weights: Tensor
    has_past: Tensor


class RecentItems(nn.Module):
    """For each row of a log, reads the `window` items that its person chose at earlier baskets."""

    end: Tensor
    begin: Tensor
    item: Tensor
    basket: Tensor
    share: Tensor
    decay: Tensor

    def __init__(self, model: TrainableModel, log: Log, window: int, hidden: int) -> None:
        super().__init__()
        earlier = basket_rows(log)
        timeline, (times, time) = Timeline.of(earlier), np.unique(log.time, return_inverse=True)
        rows = timeline.rows
        keys = earlier.user[rows] * len(times) + times.searchsorted(earlier.time[rows])
        end = keys.searchsorted(log.user * len(times) + time)
        constants = {
            "end": end,
            "begin": np.maximum(timeline.starts[log.user.clip(0)], end - window).clip(max=end),
            "item": earlier.item[rows].astype(np.int32),
            "basket": timeline.basket.astype(np.int32),
            "share": (timeline.size**-0.5).astype(np.float32),
            "decay": (np.arange(1.0, window + 1)[:, None] ** -STARTING_DECAY).astype(np.float32),
        }
        for name, array in constants.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)
        dim = model.options.dim
        self.offsets = nn.Parameter(torch.zeros(model.item_count, dim))
        self.gates = nn.Parameter(torch.ones(window, dim))
        # Dense layers are kept at unit size and scaled in use, so one learning rate suits all.
        self.inner, self.outer = (
            model.normal(2 * dim, hidden, std=1),
            model.normal(hidden, dim, std=1),
        )
        self.bias = nn.Parameter(torch.zeros(hidden))
        self.scales = (2 * dim) ** -0.5, 0.3 * hidden**-0.5, dim**-0.5

    def window(self, rows: Tensor, dropout: float, generator: torch.Generator) -> Window:
        places = self.end[rows, None] - 1 - torch.arange(len(self.gates), device=rows.device)
        weights = (places >= self.begin[rows, None]).float()
        places = places.clamp_(min=0).flatten()
        item, basket, share = (
            part.index_select(0, places).view(weights.shape)
            for part in (self.item, self.basket, self.share)
        )
        lag = (basket[:, :1] - basket).clamp_(0, len(self.gates) - 1)
        weights *= share
        if dropout:
            weights *= keep_mask(weights.shape, dropout, generator)
        return Window(item, lag, weights, (self.end[rows] > self.begin[rows])[:, None])

    def forward(self, inputs: Tensor, window: Window, dtype: torch.dtype) -> Tensor:
        """`inputs` is each item's direction plus its offset. Returns [rows, width]."""
        both = gated_sums(inputs, self.gates * self.decay, *window[:3])
        inner, outer, bias = self._dense()
        hidden = torch.addmm(bias.to(dtype), both.to(dtype), inner.to(dtype)).relu_()
        return (both[:, : inputs.shape[1]] + hidden @ outer.to(dtype)) * window.has_past

    def _dense(self) -> tuple[Tensor, ...]:
        parts = self.inner, self.outer, self.bias
        return tuple(part * scale for part, scale in zip(parts, self.scales, strict=True))

    def arrays(self) -> dict[str, np.ndarray]:
        names, parts = (
            ("gates", "inner", "outer", "bias"),
            (self.gates * self.decay, *self._dense()),
        )
        return dict(zip(names, map(to_numpy, parts), strict=True))


def gated_sums(x: Tensor, gates: Tensor, item: Tensor, lag: Tensor, weights: Tensor) -> Tensor:
    """Return [Σ weight · gates[lag] ⊙ x[item], Σ weight · [lag = 0] · x[item]] for each row."""
    if csr.host_can_look(x):
        return _GatedSums.apply(x, gates, item, lag, weights)
    chosen = gather(x, item) * weights[..., None]
    return torch.cat(
        [(chosen * gather(gates, lag)).sum(1), (chosen * (lag == 0)[..., None]).sum(1)], 1
    )


class _GatedSums(torch.autograd.Function):
    """Never lays the [rows, window, width] terms out in memory."""

    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> Tensor:
        ctx.arrays = [tensor.detach().contiguous().numpy() for tensor in tensors]
        out = torch.zeros(len(tensors[2]), 2 * tensors[0].shape[1])
        csr.share_threads()
        _forward(*ctx.arrays, out.numpy())
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        to_x, to_gates = (torch.zeros(array.shape) for array in ctx.arrays[:2])
        parts = grad.contiguous().numpy(), to_x.numpy(), to_gates.numpy()
        _backward(*ctx.arrays, *parts, csr.share_threads())
        return to_x, to_gates, None, None, None


@compiled(parallel=True, fastmath=True)
def _forward(
    x: np.ndarray,
    gates: np.ndarray,
    item: np.ndarray,
    lag: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    width = x.shape[1]
    for row in numba.prange(len(item)):
        summed, last = out[row, :width], out[row, width:]
        for place in range(item.shape[1]):
            weight = weights[row, place]
            if weight != 0:
                chosen, gate = x[item[row, place]], gates[lag[row, place]]
                for j in range(width):
                    summed[j] += weight * gate[j] * chosen[j]
                for j in range(width if lag[row, place] == 0 else 0):
                    last[j] += weight * chosen[j]


@compiled(parallel=True, fastmath=True)
def _backward(
    x: np.ndarray,
    gates: np.ndarray,
    item: np.ndarray,
    lag: np.ndarray,
    weights: np.ndarray,
    grad: np.ndarray,
    to_x: np.ndarray,
    to_gates: np.ndarray,
    threads: int,
) -> None:
    """Each thread owns some items and some gates, so no sum depends on the number of threads."""
    width = x.shape[1]
    for thread in numba.prange(threads):
        owns_item = np.arange(len(x)) % threads == thread
        owns_gate = np.arange(len(gates)) % threads == thread
        for row in range(len(item)):
            of_sum, of_last = grad[row, :width], grad[row, width:]
            for place in range(item.shape[1]):
                weight = weights[row, place]
                if weight != 0:
                    number, when = item[row, place], lag[row, place]
                    if owns_item[number]:
                        target, gate = to_x[number], gates[when]
                        lately = weight if when == 0 else np.float32(0)
                        for j in range(width):
                            target[j] += weight * gate[j] * of_sum[j] + lately * of_last[j]
                    if owns_gate[when]:
                        target, chosen = to_gates[when], x[number]
                        for j in range(width):
                            target[j] += weight * chosen[j] * of_sum[j]
