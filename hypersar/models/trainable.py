"""The base of the models that the trainer fits by gradient descent."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hypersar.models.base import BaseModel, Corpus
from hypersar.models.nn.sampling import Batch, NegativeSampler
from hypersar.util.settings import require_positive


@dataclass
class EmbeddingOptions:
    dim: int
    init_std: float

    def __post_init__(self) -> None:
        require_positive("model", self, "dim", "init_std")


class TrainableModel(BaseModel, nn.Module):
    """Holds the rows as tensors, and `entities`: the users' embeddings, then the items'."""

    user: Tensor
    item: Tensor
    query: Tensor

    def __init__(self, corpus: Corpus, options: Any, seed: int) -> None:
        super().__init__(corpus, options, seed)
        log = corpus.log
        self.user_count, self.item_count = len(log.users), len(log.items)
        for name in ("user", "item", "query"):
            self.constant(name, getattr(log, name))
        self.initialiser = torch.Generator().manual_seed(seed)
        self.entities = self.normal(self.user_count + self.item_count, options.dim)
        self.sampler = NegativeSampler(corpus.popularity)

    def constant(self, name: str, array: np.ndarray) -> None:
        """Keep an array on the model's device, and out of its checkpoints."""
        tensor = torch.tensor(array)
        tensor = tensor.float() if tensor.is_floating_point() else tensor
        self.register_buffer(name, tensor, persistent=False)

    def normal(self, *shape: int, std: float | None = None) -> nn.Parameter:
        std = self.options.init_std if std is None else std
        return nn.Parameter(torch.randn(shape, generator=self.initialiser) * std)

    def triples(self, batch: Batch) -> Tensor:
        """Return [3, rows] node numbers: each row's user, its item and its one negative."""
        items = torch.stack([self.item[batch.rows], batch.negatives[:, 0]]) + self.user_count
        return torch.cat([self.user[batch.rows][None], items])

    def rec_choices(self) -> list[dict[str, float]]:
        """Return options that change only the scorer's rec scores, for valid to choose among."""
        return []

    def choose(self, choice: dict[str, float]) -> None:
        self.options = replace(self.options, **choice)

    @abstractmethod
    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        """Return this share's part of the whole batch's mean loss."""


def gather(table: Tensor, numbers: Tensor) -> Tensor:
    """Return table[numbers], by the indexing whose gradient is quickest and repeatable."""
    return table.index_select(0, numbers.flatten()).view(*numbers.shape, table.shape[1])


def keep_mask(shape: tuple[int, ...], rate: float, generator: torch.Generator) -> Tensor:
    """Return ones, each zeroed with probability `rate`."""
    return (torch.rand(shape, generator=generator, device=generator.device) >= rate).float()


def to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
