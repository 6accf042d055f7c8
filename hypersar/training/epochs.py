"""Run a trainer epoch by epoch, with a progress bar and a checkpoint after each."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from hypersar.models.trainable import TrainableModel
from hypersar.training.allocator import recycled_memory
from hypersar.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from hypersar.training.distributed import Processes
from hypersar.training.trainer import Trainer, Weights
from hypersar.util.errors import HypersarError
from hypersar.util.settings import TrainSettings
from hypersar.util.terminal import progress_bar

logger = logging.getLogger(__name__)


@dataclass
class Epochs:
    """Goes on from the `checkpoint` if there is one. `listeners` are given each epoch's record."""

    settings: TrainSettings
    processes: Processes
    checkpoint: Path | None = None
    progress: Progress = field(default_factory=Progress)
    saved: Weights = field(default_factory=dict)
    listeners: list[Callable[[dict], None]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.checkpoint is not None:
            found = None
            if self.processes.leads and self.checkpoint.exists():
                found = load_checkpoint(self.checkpoint)
            if found := self.processes.gather(found)[0]:
                self.progress, self.saved = found
                logger.info("Resuming after %s epoch %d.", found[0].stage, found[0].epoch)

    @recycled_memory()
    def train(self, model: TrainableModel, epochs: int) -> None:
        trainer = self.enter("final", model, self.progress.trial)
        while self.progress.epoch < epochs:
            record = self.run(trainer, epochs)
            self.finish(trainer.state(), record)
        trainer.assign(trainer.result())

    def enter(self, stage: str, model: TrainableModel, trial: int) -> Trainer:
        trainer, progress = Trainer(model, self.settings, self.processes), self.progress
        if (progress.stage, progress.trial) == (stage, trial):
            trainer.restore(self.saved)
        else:
            progress.stage, progress.trial, progress.epoch = stage, trial, 0
        self.saved = {}
        return trainer

    def run(self, trainer: Trainer, epochs: int | None) -> dict[str, float]:
        number, start = self.progress.epoch + 1, time.perf_counter()
        label = f"epoch {number} of {epochs or '?'}"
        with progress_bar(label, trainer.steps, self.processes.leads) as advance:
            loss = trainer.epoch(number, lambda: advance(1))
        if not (math.isfinite(loss) and all(w.sum().isfinite() for w in trainer.weights.values())):
            kept = " The last good checkpoint is kept." if self.checkpoint and number > 1 else ""
            raise HypersarError(
                f"The loss turned NaN or infinite in epoch {number}. The likely cause is that "
                f"train.lr={self.settings.lr:g} is too high.{kept}"
            )
        self.progress.epoch = number
        return {"loss": loss, "seconds": time.perf_counter() - start}

    def finish(self, state: Weights, record: dict[str, float]) -> None:
        progress = self.progress
        place = {"stage": progress.stage, "trial": progress.trial, "epoch": progress.epoch}
        progress.history.append(place | record)
        if self.checkpoint is not None and self.processes.leads:
            save_checkpoint(self.checkpoint, progress, state)
        for listener in self.listeners:
            listener(progress.history[-1])
        figures = ", ".join(f"{name} {value:.4g}" for name, value in record.items())
        logger.info("%s epoch %d: %s", progress.stage, progress.epoch, figures)
