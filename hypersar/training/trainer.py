"""The one training loop, for the models and for the reranker."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from hypersar.models.trainable import Learner
from hypersar.training.cuda_graph import Recorded
from hypersar.training.distributed import Processes
from hypersar.training.lazy_adam import LazyAdam
from hypersar.util.settings import TrainSettings

MIN_BATCH_ROWS, SMALLEST_SPLIT_BATCH = 64, 4096
Weights = dict[str, Tensor]


def batch_size(settings: TrainSettings, rows: int, step_factor: int = 1) -> int:
    """A bounded number of steps, each propagating once, keeps an epoch linear in the log."""
    usual = math.ceil(rows / settings.steps_per_epoch)
    return settings.batch_size or max(
        math.ceil(usual / step_factor), min(usual, SMALLEST_SPLIT_BATCH), MIN_BATCH_ROWS
    )


class Trainer:
    """Owns the optimiser and the running average of the weights."""

    def __init__(self, model: Learner, settings: TrainSettings, processes: Processes) -> None:
        self.model, self.settings, self.processes = model.to(processes.device), settings, processes
        self.weights: Weights = dict(model.named_parameters())
        self.rows = model.rows
        self.batch_size = batch_size(settings, self.rows, model.step_factor)
        self.steps = math.ceil(self.rows / self.batch_size)
        # More steps to an epoch are smaller steps, averaged over fewer epochs.
        self.damping = (self.batch_size / batch_size(settings, self.rows)) ** 0.5
        free = model.gates()
        decayed = [w for w in self.weights.values() if not any(w is gate for gate in free)]
        groups: list[dict] = [{"params": decayed}, {"params": free, "weight_decay": 0.0}]
        self.optimiser = torch.optim.AdamW(
            groups,
            lr=settings.lr * self.damping,
            weight_decay=settings.weight_decay,
            fused=True,
        )
        self.average = self.snapshot() if settings.average_epochs else {}
        # All processes draw one batch, and each drops out by its own draws.
        self.shared, self.own = (torch.Generator(processes.device) for _ in range(2))
        is_recorded = processes.device.type == "cuda" and model.is_recordable
        self.recorded = Recorded([self.shared, self.own]) if is_recorded else None

    def epoch(self, number: int, after_step: Callable[[], None] = lambda: None) -> float:
        """Train on every row once and return the mean loss. Epochs count from 1."""
        device = self.processes.device
        seeds = np.random.SeedSequence([self.model.seed, number]).generate_state(
            1 + self.processes.size + self.steps
        )
        self.shared.manual_seed(int(seeds[0]))
        self.own.manual_seed(int(seeds[1 + self.processes.rank]))
        order = torch.randperm(self.rows, generator=self.shared, device=device)
        step_seeds = torch.tensor(seeds[::-1].astype(np.int64), device=device)
        total = torch.zeros((), device=device)
        with self._lazy_tables() as lazy:
            for step, rows in enumerate(order.split(self.batch_size)):
                total.add_(self.backward(rows, step_seeds[step]), alpha=len(rows))
                self._update(lazy, (number - 1) * self.steps + step + 1)
                after_step()
        self.optimiser.zero_grad()
        self.processes.add_up([total])
        return total.item() / self.rows

    def backward(self, rows: Tensor, seed: Tensor) -> Tensor:
        """Give the weights a batch's gradients, and return this process's part of its loss."""
        if self.recorded is None:
            loss, *gradients = self._gradients(rows, seed)
        else:
            loss, *gradients = self.recorded(self._gradients, rows, seed)
        self.processes.add_up(gradients)
        for weight, gradient in zip(self.weights.values(), gradients, strict=True):
            weight.grad = gradient
        return loss

    def _gradients(self, rows: Tensor, seed: Tensor) -> list[Tensor]:
        """Return the loss, and then each weight's gradient."""
        self.optimiser.zero_grad()
        batch = self.model.batch(rows, self.shared, seed)
        share = batch.share(self.processes.rank, self.processes.size)
        loss = torch.zeros((), device=self.processes.device)
        if len(share.rows):
            loss = self.model.loss(share, self.own)
            loss.backward()
        gradients = (
            torch.zeros_like(w) if w.grad is None else w.grad for w in self.weights.values()
        )
        return [loss.detach(), *gradients]

    @torch.no_grad()
    def _update(self, lazy: LazyAdam | None, steps_done: int) -> None:
        span = min(steps_done, max(1.0, self.settings.average_epochs * self.steps * self.damping))
        if lazy is not None:
            lazy.step(1 / span)
        self.optimiser.step()
        for name, average in self.average.items():
            if self.weights[name].grad is not None:
                average.lerp_(self.weights[name], 1 / span)

    @contextmanager
    def _lazy_tables(self) -> Iterator[LazyAdam | None]:
        """A GPU updates whole tables in no time, and several processes read different rows."""
        tables = set(self.model.sparse_tables())
        if not tables or self.processes.device.type != "cpu" or self.processes.size > 1:
            yield None
            return
        none = torch.zeros(0, 0)
        averages = {
            w: self.average.get(name, none) for name, w in self.weights.items() if w in tables
        }
        lazy = LazyAdam(self.optimiser, averages)
        self.model.catch_up = lazy.catch_up
        try:
            yield lazy
        finally:
            self.model.catch_up = None
        lazy.flush()

    def snapshot(self) -> Weights:
        return {name: weight.detach().clone() for name, weight in self.weights.items()}

    def result(self) -> Weights:
        """Return a copy of the weights to rank with: the running average, if one is kept."""
        return {name: weight.clone() for name, weight in self.average.items()} or self.snapshot()

    @torch.no_grad()
    def assign(self, weights: Weights) -> None:
        for name, weight in weights.items():
            self.weights[name].copy_(weight)

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Have the model hold the weights to rank with for a while. Nothing is copied."""
        own = {name: self.weights[name].data for name in self.average}
        for name, average in self.average.items():
            self.weights[name].data = average
        yield
        for name, data in own.items():
            self.weights[name].data = data

    def state(self) -> Weights:
        state = prefixed("weights", {name: w.detach() for name, w in self.weights.items()})
        for name, weight in self.weights.items():
            state |= prefixed(f"adam/{name}", self.optimiser.state[weight])
        return state | prefixed("average", self.average)

    def restore(self, state: Weights) -> None:
        state = {name: tensor.to(self.processes.device) for name, tensor in state.items()}
        self.assign(under("weights", state))
        self.average = under("average", state)
        for name, weight in self.weights.items():
            self.optimiser.state[weight] = under(f"adam/{name}", state)


def prefixed(prefix: str, weights: Weights) -> Weights:
    return {f"{prefix}/{name}": weight for name, weight in weights.items()}


def under(prefix: str, state: Weights) -> Weights:
    start = f"{prefix}/"
    return {name.removeprefix(start): t for name, t in state.items() if name.startswith(start)}
