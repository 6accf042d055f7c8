"""Hypergraph convolution as a PyG layer."""

from collections.abc import Sequence
from typing import Any

import scipy.sparse as sp
from torch import Tensor
from torch.autograd import Function
from torch_geometric.nn import MessagePassing

from hypersar.models.nn import csr
from hypersar.models.nn.csr import NO_DROPOUT, Csr, EdgeDropout, spread


class HypergraphConvolution(MessagePassing):
    """The weighted sum of layers, Σ_l w_l Aˡ X, on a precomputed symmetric A.

    X is [nodes, width]. The sum is taken by Horner's rule, so each hop is one fused product.
    One dropout mask serves all hops. The dropped matrix is not symmetric: the backward pass
    is the same polynomial in its transpose.

    PyG's own `HypergraphConv` is another operator: it normalises one side and has weights.
    """

    def __init__(self, adjacency: sp.csr_array, layer_weights: Sequence[float]) -> None:
        super().__init__(aggr="add")
        self.adjacency, self.layer_weights = Csr(adjacency), tuple(layer_weights)

    def forward(
        self, x: Tensor, rows: Tensor | None = None, dropout: EdgeDropout = NO_DROPOUT
    ) -> Tensor:
        """Return the final embeddings of `rows`, which must not repeat, or of all nodes."""
        return _Convolution.apply(x, self, rows, dropout)

    def polynomial(
        self, x: Tensor, dropout: EdgeDropout, rows: Tensor | None, nonzero: Tensor | None
    ) -> Tensor:
        """Compute the last hop only for `rows`. With `nonzero`, x has only those rows."""
        *lower, scale = self.layer_weights
        y, x = x, spread(x, nonzero, self.adjacency.shape[0])
        if not lower:
            return scale * (x if rows is None else x[rows])
        # The CPU's kernel drops entries as it goes. Elsewhere that is done once for all hops.
        adjacency = self.adjacency.tensor(NO_DROPOUT if csr.host_can_look(x) else dropout)
        for layer, weight in reversed(list(enumerate(lower))):
            fused = {
                "scale": scale,
                "rows": rows if layer == 0 else None,
                "nonzero": nonzero,
                "skip": (weight, x),
                "dropout": dropout,
            }
            # propagate_type: (x: Tensor, fused: dict)
            y = self.propagate(adjacency, x=y, fused=fused)
            scale, nonzero = 1.0, None
        return y

    def message_and_aggregate(self, adj_t: Tensor, x: Tensor, fused: dict) -> Tensor:
        return self.adjacency.product(x, **fused, dropped=adj_t)


class _Convolution(Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, layer: HypergraphConvolution, rows: Tensor | None, dropout: EdgeDropout
    ) -> Tensor:
        ctx.call = layer, rows, dropout
        return layer.polynomial(x, dropout, rows, nonzero=None)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        layer, rows, dropout = ctx.call
        grad = layer.polynomial(grad, dropout.transpose(), None, nonzero=rows)
        return grad, None, None, None
