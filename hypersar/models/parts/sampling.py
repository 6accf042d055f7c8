"""A batch of rows with its negatives, and how negatives are drawn."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

PIECE_ROWS = 2**15


def piece_rows(nodes: int) -> int:
    """Each piece of a batch has a gradient for every node, so a smaller one would save nothing."""
    return max(PIECE_ROWS, nodes // 2)


@dataclass(frozen=True)
class Batch:
    """Row numbers, and one line of `negatives` for each run of `group_size` rows.

    `rows` is a share of `whole`, from `start` on. `seed` fixes the edge dropout.
    """

    rows: Tensor
    whole: Tensor
    negatives: Tensor
    group_size: int
    seed: int | Tensor
    start: int = 0

    def share(self, rank: int, world: int) -> "Batch":
        first, last = (len(self.negatives) * part // world for part in (rank, rank + 1))
        start = first * self.group_size
        rows, negatives = self.rows[start : last * self.group_size], self.negatives[first:last]
        return replace(self, rows=rows, negatives=negatives, start=self.start + start)

    def pieces(self, most_rows: int) -> list["Batch"]:
        count = min(math.ceil(len(self.rows) / most_rows), len(self.negatives))
        return [self.share(piece, count) for piece in range(count)]


class NegativeSampler(torch.nn.Module):
    """Draws `count` items for each group of rows, by (popularity + 1) to the `power`."""

    cumulative: Tensor
    log_expected: Tensor

    def __init__(
        self, popularity: np.ndarray, power: float = 0.0, count: int = 1, group_size: int = 1
    ) -> None:
        super().__init__()
        self.count, self.group_size = count, group_size
        odds = torch.tensor(popularity + 1.0, dtype=torch.float64) ** power
        shares = odds / odds.sum()
        self.register_buffer("cumulative", shares.cumsum(0), persistent=False)
        self.register_buffer("log_expected", (shares * count).log().float(), persistent=False)

    def forward(self, rows: Tensor, generator: torch.Generator, seed: int | Tensor) -> Batch:
        groups = math.ceil(len(rows) / self.group_size)
        options = {"generator": generator, "device": rows.device, "dtype": torch.float64}
        # One draw from each of `count` equal slices covers the catalogue more evenly than
        # independent draws, and has the same expectation.
        slices = torch.arange(self.count, device=rows.device)
        points = (slices + torch.rand(groups, self.count, **options)) / self.count  # type: ignore[call-overload]
        negatives = torch.searchsorted(self.cumulative, points).clamp_(max=len(self.cumulative) - 1)
        return Batch(rows, rows, negatives, math.ceil(len(rows) / groups), seed)
