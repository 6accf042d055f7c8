"""Rows scaled to a given length, in fewer passes over memory than autograd would take."""

from typing import Any

import torch
from torch import Tensor

# Under this length a row has no direction, and gets no gradient.
SHORTEST = 1e-12


def unit(x: Tensor, length: Tensor | None = None) -> Tensor:
    """Return x / ‖x‖ for each row, times its `length`. A zero row stays zero."""
    return _Unit.apply(x, length)


class _Unit(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, length: Tensor | None) -> Tensor:
        norm = torch.linalg.vector_norm(x, dim=1, keepdim=True)
        inverse = torch.where(norm < SHORTEST, 0, 1 / norm)
        scale = inverse if length is None else inverse * length[:, None]
        ctx.save_for_backward(x, inverse, scale)
        return x * scale

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        x, inverse, scale = ctx.saved_tensors
        scaled = grad * x
        along = scaled.sum(1, keepdim=True) * inverse * inverse
        return torch.addcmul(grad, x, along, value=-1, out=scaled).mul_(scale), None
