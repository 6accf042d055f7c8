"""The base of the models that the trainer fits by gradient descent."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hypersar.models.base import BaseModel, Corpus
from hypersar.models.parts.sampling import Batch, NegativeSampler
from hypersar.signals.scorers.base import Scorer
from hypersar.util.errors import HypersarError
from hypersar.util.settings import require_positive

# For a model whose options have no `init_std`.
USUAL_STD = 0.1


@dataclass
class EmbeddingOptions:
    dim: int
    init_std: float

    def __post_init__(self) -> None:
        require_positive("model", self, "dim", "init_std")


class Learner(nn.Module):
    """What the trainer needs: a number of `rows`, a `seed`, and the loss of a batch of rows."""

    rows: int
    seed: int
    # How many times `train.steps_per_epoch` an epoch takes.
    step_factor = 1
    # Whether a step on a GPU never waits for the host, and so can be recorded as a CUDA graph.
    is_recordable = False
    # Set by a trainer that updates `sparse_tables` lazily, to bring some rows up to date.
    catch_up: Callable[[Tensor, Tensor], None] | None = None

    def sparse_tables(self) -> list[nn.Parameter]:
        """Return the weights of which a step reads only some rows, through `read`."""
        return []

    def read(self, table: Tensor, rows: Tensor) -> Tensor:
        """Return table[rows], for rows that are sorted and distinct."""
        if self.catch_up is None:
            return gather(table, rows)
        self.catch_up(table, rows)
        return nn.functional.embedding(rows, table, sparse=True)

    def gates(self) -> list[nn.Parameter]:
        """Return the weights that scale others, and so are spared weight decay."""
        return []

    @abstractmethod
    def batch(self, rows: Tensor, generator: torch.Generator, seed: Tensor) -> Batch:
        """Return some rows, with whatever is drawn for them."""

    @abstractmethod
    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        """Return this share's part of the whole batch's mean loss."""


class TrainableModel(BaseModel, Learner):
    """Holds the rows as tensors, and `entities`: the users' embeddings, then the items'.

    Its options have a `dim`, which is their width, and may have an `init_std`.
    """

    user: Tensor
    item: Tensor
    query: Tensor
    weight: Tensor

    def __init_subclass__(cls, **options: Any) -> None:
        if "tag" in vars(cls) and "dim" not in getattr(
            cls.options_type, "__dataclass_fields__", ()
        ):
            raise HypersarError(f"The options of the model {cls.tag!r} need a field `dim`.")
        if "scorer" in vars(cls):
            cls.scorer = _in_eval_mode(cls.scorer)  # type: ignore[method-assign]
        super().__init_subclass__(**options)

    def __init__(self, corpus: Corpus, options: Any, seed: int) -> None:
        super().__init__(corpus, options, seed)
        log = corpus.log
        self.rows = len(log)
        self.user_count, self.item_count = len(log.users), len(log.items)
        for name in ("user", "item", "query"):
            self.constant(name, getattr(log, name))
        self.constant("weight", log.relative_weight)
        self.initialiser = torch.Generator().manual_seed(seed)
        self.entities = self.normal(self.user_count + self.item_count, options.dim)
        self.sampler = NegativeSampler(corpus.popularity)

    def batch(self, rows: Tensor, generator: torch.Generator, seed: Tensor) -> Batch:
        return self.sampler(rows, generator, seed)

    def constant(self, name: str, array: np.ndarray) -> None:
        """Keep an array on the model's device, and out of its checkpoints."""
        tensor = torch.tensor(array)
        tensor = tensor.float() if tensor.is_floating_point() else tensor
        self.register_buffer(name, tensor, persistent=False)

    def normal(self, *shape: int, std: float | None = None) -> nn.Parameter:
        """Return new weights that are drawn by the model's seed."""
        std = getattr(self.options, "init_std", USUAL_STD) if std is None else std
        return nn.Parameter(torch.randn(shape, generator=self.initialiser) * std)

    def look_up(self, table: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the users, zero if anonymous, and [2, rows, width]: items, then negatives."""
        user = self.user[batch.rows]
        items = torch.stack([self.item[batch.rows], batch.negatives[:, 0]]) + self.user_count
        found = gather(table, torch.cat([user.clamp(min=0)[None], items]))
        return found[0] * (user >= 0)[:, None], found[1:]

    def weighted(self, losses: Tensor, batch: Batch) -> Tensor:
        """Return this share's part of the whole batch's weighted mean."""
        return losses @ self.weight[batch.rows] / len(batch.whole)

    def rec_variants(self) -> Iterator[tuple[dict[str, float], Scorer]]:
        """Yield options that change only rec scores, with their scorers, for valid to choose."""
        return iter(())

    def choose(self, choice: dict[str, Any]) -> None:
        self.options = replace(self.options, **choice)

    @abstractmethod
    def scorer(self) -> Scorer:
        """A subclass's runs in eval mode, and with no gradients."""


def _in_eval_mode(method: Callable[[Any], Any]) -> Any:
    @wraps(method)
    def wrapped(model: nn.Module) -> Any:
        was_training = model.training
        with torch.no_grad():
            found = method(model.eval())
        model.train(was_training)
        return found

    return wrapped


def gather(table: Tensor, numbers: Tensor) -> Tensor:
    """Return table[numbers], by the indexing whose gradient is quickest and repeatable."""
    return table.index_select(0, numbers.flatten()).view(*numbers.shape, table.shape[1])


def keep_mask(shape: tuple[int, ...], rate: float, generator: torch.Generator) -> Tensor:
    """Return ones, each zeroed with probability `rate`."""
    return (torch.rand(shape, generator=generator, device=generator.device) >= rate).float()


def to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
