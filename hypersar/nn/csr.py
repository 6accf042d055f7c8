"""Fixed sparse matrices, multiplied by dense ones on any device."""

import warnings
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hypersar.nn.kernels import COLUMN_MIX, FINAL_MIX, LOW_32, ROW_MIX, csr_product
from hypersar.util.errors import HypersarError


@dataclass(frozen=True)
class EdgeDropout:
    """A mask that is a function of an entry's place, so that it is never stored.

    With `transposed`, it masks the transpose of the same dropped matrix. A `seed` that is a tensor
    can change between the replays of a CUDA graph.
    """

    rate: float = 0.0
    seed: int | Tensor = 0
    transposed: bool = False

    @property
    def threshold(self) -> int:
        return int(self.rate * 2**32)

    def transpose(self) -> "EdgeDropout":
        return EdgeDropout(self.rate, self.seed, not self.transposed)


NO_DROPOUT = EdgeDropout()


def edge_hash(places: Tensor, seed: int | Tensor) -> Tensor:
    """Return 32 random bits for each of `Csr.places`."""
    mixed = (places + seed).bitwise_and_(LOW_32)
    for _ in range(2):
        mixed = mixed.bitwise_xor_(mixed >> 16).mul_(FINAL_MIX).bitwise_and_(LOW_32)
    return mixed


def host_can_look(tensor: Tensor) -> bool:
    """Whether reading a tensor's values is free. On a GPU it would stall the step."""
    return tensor.device.type == "cpu"


def share_threads() -> int:
    """Give Numba's kernels as many threads as torch has, and return that number."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    if torch.get_num_threads() != threads:
        # Numba shares OpenMP with torch, and on first use sets it to every core.
        torch.set_num_threads(threads)
    return threads


def distinct(numbers: Tensor) -> tuple[Tensor | None, Tensor]:
    """Return the distinct numbers and each one's place among them; None stands for all."""
    return numbers.unique(return_inverse=True) if host_can_look(numbers) else (None, numbers)


def renumbered(size: int, *numbers: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distinct ones of some numbers under `size`, and each one's place among them."""
    is_used = torch.zeros(size, dtype=torch.bool)
    for some in numbers:
        is_used[some] = True
    return is_used.nonzero()[:, 0], is_used.cumsum(0, dtype=torch.int32).sub_(1)


class Csr(torch.nn.Module):
    """A CSR matrix that moves between devices with its model and is not saved with it."""

    starts: Tensor
    columns: Tensor
    bits: Tensor

    def __init__(self, matrix: sp.sparray) -> None:
        super().__init__()
        csr = sp.csr_array(matrix, dtype=np.float32)
        csr.sum_duplicates()
        if csr.nnz > np.iinfo(np.int32).max:
            raise HypersarError(f"The graph has {csr.nnz:,} entries, and the limit is 2^31 - 1.")
        self.shape: tuple[int, int] = csr.shape
        self.longest_row = int(np.diff(csr.indptr).max(initial=0))
        arrays = {"starts": csr.indptr, "columns": csr.indices, "bits": csr.data.view(np.int32)}
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array, dtype=torch.int32), persistent=False)
        self._places: dict[tuple[torch.device, bool], Tensor] = {}

    @property
    def values(self) -> Tensor:
        """They are held as integers, which a cast of the model, such as `.half()`, leaves alone."""
        return self.bits.view(torch.float32)

    def places(self, transposed: bool) -> Tensor:
        """Return a number for each entry's row and column."""
        if (key := (self.values.device, transposed)) not in self._places:
            row = torch.repeat_interleave(self.starts.diff().long(), output_size=len(self.values))
            first, second = (self.columns.long(), row)[:: 1 if transposed else -1]
            self._places[key] = first * ROW_MIX + second * COLUMN_MIX
        return self._places[key]

    def tensor(self, dropout: EdgeDropout = NO_DROPOUT) -> Tensor:
        values = self.values
        if dropout.rate:
            keep = edge_hash(self.places(dropout.transposed), dropout.seed) >= dropout.threshold
            values = (values * keep).div_(1 - dropout.rate)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return torch.sparse_csr_tensor(
                self.starts, self.columns, values, self.shape, check_invariants=False
            )

    # torch.compile cannot trace Numba or sparse CSR tensors.
    @torch.compiler.disable
    def product(
        self,
        x: Tensor,
        scale: float = 1.0,
        rows: Tensor | None = None,
        nonzero: Tensor | None = None,
        skip: tuple[float, Tensor] | None = None,
        dropout: EdgeDropout = NO_DROPOUT,
        dropped: Tensor | None = None,
    ) -> Tensor:
        """Return (scale · A x + skip[0] · skip[1])[rows], in float32 and outside autograd.

        With `nonzero`, x has only those rows, and the others are zero. `dropped` is
        `tensor(dropout)`, if that is at hand. The CPU's kernel has no need of it.
        """
        x = x.detach().contiguous()
        if len(self.values) and host_can_look(x):
            return self._fused(x, scale, rows, nonzero, skip or (0.0, x), dropout)
        weight, added = skip or (0.0, x.new_zeros(()).expand(self.shape[0], x.shape[1]))
        if len(self.values):
            dropped = self.tensor(dropout) if dropped is None else dropped
            x = spread(x, nonzero, self.shape[1])
            with torch.autocast(x.device.type, enabled=False):
                out = torch.addmm(added.detach(), dropped, x, beta=weight, alpha=scale)
        else:
            out = weight * added.detach()
        return out if rows is None else out[rows]

    def _fused(
        self,
        x: Tensor,
        scale: float,
        rows: Tensor | None,
        nonzero: Tensor | None,
        skip: tuple[float, Tensor],
        dropout: EdgeDropout,
    ) -> Tensor:
        out = x.new_empty(self.shape[0] if rows is None else len(rows), x.shape[1])
        held_at = np.full(0 if nonzero is None else self.shape[1], -1, np.int32)
        if nonzero is not None:
            held_at[nonzero.numpy()] = np.arange(len(nonzero))
        csr_product(
            self.starts.numpy(),
            self.columns.numpy(),
            self.values.numpy(),
            self.longest_row,
            x.numpy(),
            np.float32(scale / (1 - dropout.rate)),
            np.zeros(0, np.int64) if rows is None else rows.contiguous().numpy(),
            held_at,
            skip[1].detach().contiguous().numpy(),
            np.float32(skip[0]),
            int(dropout.seed),
            dropout.threshold,
            dropout.transposed,
            share_threads(),
            out.numpy(),
        )
        return out


class SparseLinear(torch.nn.Module):
    """x ↦ A x for a fixed A, with Aᵀ built once for the backward pass."""

    def __init__(self, matrix: sp.sparray) -> None:
        super().__init__()
        self.matrix, self.transpose = Csr(matrix), Csr(matrix.T)

    def forward(self, x: Tensor, rows: Tensor | None = None) -> Tensor:
        """Return (A x)[rows], summed in float32. `rows` must not repeat."""
        return _Product.apply(x.float(), self, rows).to(x.dtype)

    def lookup(self, x: Tensor, rows: Tensor) -> Tensor:
        """Return (A x)[rows] for any rows."""
        needed, places = distinct(rows)
        return self(x, needed).index_select(0, places)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, linear: SparseLinear, rows: Tensor | None) -> Tensor:
        ctx.linear, ctx.rows = linear, rows
        return linear.matrix.product(x, rows=rows)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return ctx.linear.transpose.product(grad, nonzero=ctx.rows), None, None


def spread(x: Tensor, rows: Tensor | None, size: int) -> Tensor:
    """Put the rows of x at `rows` of a matrix of zeros."""
    return x if rows is None else x.new_zeros(size, x.shape[1]).index_copy_(0, rows, x)
