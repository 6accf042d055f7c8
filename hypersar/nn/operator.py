"""A = Dv^-1/2 H W De^-1 Hᵀ Dv^-1/2 as one sparse matrix, and polynomials in it."""

from collections.abc import Sequence
from typing import Any

import scipy.sparse as sp
import torch
from torch import Tensor
from torch.autograd import Function

from hypersar.nn import csr
from hypersar.nn.csr import NO_DROPOUT, Csr, EdgeDropout, spread


def degree_scales(
    hyperedge_index: Tensor, num_nodes: int, weight: Tensor | None, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """Return the diagonals of Dv^-1/2, with 0 for a node of no degree, and of W De^-1."""
    node, edge = hyperedge_index
    sizes = torch.bincount(edge, minlength=0 if weight is None else len(weight)).to(dtype)
    weight = torch.ones_like(sizes) if weight is None else weight.to(dtype)
    if weight.shape != sizes.shape:
        raise ValueError(
            f"There are {len(sizes)} hyperedges, and weights of {tuple(weight.shape)}."
        )
    if (weight < 0).any():
        raise ValueError("A hyperedge's weight must not be negative.")
    degree = weight.new_zeros(num_nodes).index_add(0, node, weight[edge])
    # The root of 0 would give the weights a gradient of NaN, even where it is not chosen.
    return (degree > 0) * degree.where(degree > 0, 1) ** -0.5, weight / sizes.clamp(min=1)


@torch.no_grad()
def operator(hyperedge_index: Tensor, num_nodes: int, weight: Tensor | None = None) -> Csr:
    """Return A, on the index's device."""
    index, weight = hyperedge_index.cpu(), None if weight is None else weight.cpu()
    of_node, of_edge = degree_scales(index, num_nodes, weight, torch.float64)
    node, edge = index.numpy()
    values = of_edge.sqrt().numpy()[edge] * of_node.numpy()[node]
    half = sp.csr_array((values, (edge, node)), shape=(len(of_edge), num_nodes))
    return Csr(half.T @ half).to(hyperedge_index.device)


@torch.compiler.disable
def polynomial(
    matrix: Csr, weights: Sequence[float], x: Tensor, rows: Tensor | None, dropout: EdgeDropout
) -> Tensor:
    """Return (Σ_l weights[l] Aˡ x)[rows], for a symmetric A, with one dropout mask for all hops.

    The dropped matrix is not symmetric: the backward pass is the same polynomial in its transpose.
    """
    if rows is None or _are_rising(rows, len(x)):
        return _Polynomial.apply(x, matrix, weights, rows, dropout)
    return _Polynomial.apply(x, matrix, weights, None, dropout)[rows]


def _are_rising(rows: Tensor, size: int) -> bool:
    """The kernel checks no bounds, and its gradient takes each row to come once."""
    if not (rows.is_cpu and rows.dtype == torch.int64 and rows.dim() == 1 and len(rows)):
        return False
    own = rows.numpy()
    return bool(own[0] >= 0 and own[-1] < size and (own[1:] > own[:-1]).all())


class _Polynomial(Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        matrix: Csr,
        weights: Sequence[float],
        rows: Tensor | None,
        dropout: EdgeDropout,
    ) -> Tensor:
        ctx.call = matrix, weights, rows, dropout
        return _by_horners_rule(matrix, weights, x, dropout, rows, nonzero=None)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        matrix, weights, rows, dropout = ctx.call
        grad = _by_horners_rule(matrix, weights, grad, dropout.transpose(), None, nonzero=rows)
        return grad, None, None, None, None


def _by_horners_rule(
    matrix: Csr,
    weights: Sequence[float],
    x: Tensor,
    dropout: EdgeDropout,
    rows: Tensor | None,
    nonzero: Tensor | None,
) -> Tensor:
    """Each hop is one fused product, and the last is only for `rows`. x has only `nonzero`'s."""
    *lower, scale = weights
    y, x = x, spread(x, nonzero, matrix.shape[0])
    if not lower:
        return scale * (x if rows is None else x[rows])
    # The CPU's kernel drops entries as it goes. Elsewhere that is done once for all hops.
    dropped = matrix.tensor(NO_DROPOUT if csr.host_can_look(x) else dropout)
    for layer, weight in reversed(list(enumerate(lower))):
        y = matrix.product(
            y, scale, rows if layer == 0 else None, nonzero, (weight, x), dropout, dropped
        )
        scale, nonzero = 1.0, None
    return y
