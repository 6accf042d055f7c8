"""Some rows of a table that is also used whole, without a second gradient of the table's size."""

from typing import Any

import torch
from torch import Tensor


def tap(table: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return the table, for all further use, and table[rows].

    That use must give a gradient of its own, which is added to in place.
    """
    return _Tap.apply(table, rows)


class _Tap(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        ctx.rows = rows
        return table.view_as(table), table.index_select(0, rows)

    @staticmethod
    def backward(ctx: Any, of_table: Tensor, of_rows: Tensor) -> tuple[Tensor, None]:
        return of_table.index_add_(0, ctx.rows, of_rows), None
