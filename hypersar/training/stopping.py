"""Run a trainer epoch by epoch: checkpoints, the progress bar, and stopping on valid."""

import logging
import math
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rich.progress import Progress as ProgressBar

from hypersar.data.log import Log
from hypersar.evaluation.metrics import per_row
from hypersar.evaluation.ranks import rank_rows
from hypersar.models.trainable import TrainableModel
from hypersar.text.queries import QueryReader
from hypersar.training.allocator import recycled_memory
from hypersar.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from hypersar.training.distributed import Processes
from hypersar.training.trainer import Trainer, Weights, prefixed, under
from hypersar.util.errors import HypersarError
from hypersar.util.settings import TrainSettings
from hypersar.util.terminal import progress_console

logger = logging.getLogger(__name__)
# A deep cut-off moves more smoothly from epoch to epoch than NDCG@20 does.
STOPPING_METRIC = "ndcg@100"
WATCHED_ROWS = 10_000
# Fewer valid rows than this are noise.
MIN_VALID_ROWS = 100


class Validator:
    """Scores a model on the valid rows of a fixed sample of users."""

    def __init__(
        self, model: TrainableModel, valid: Log, repeats: bool, processes: Processes
    ) -> None:
        draw = np.random.default_rng(0).random(len(valid.users))[valid.user]
        chosen = np.argsort(draw, kind="stable")[:WATCHED_ROWS]
        self.rows = valid.take(np.array_split(chosen, processes.size)[processes.rank])
        self.queries = QueryReader(model.corpus.vocabulary).read_all(list(self.rows.queries))
        self.model, self.repeats, self.processes = model, repeats, processes

    def __call__(self) -> float:
        seen = self.model.corpus.seen
        ranks = rank_rows(self.model.scorer(), self.queries, self.rows, seen, self.repeats)
        return float(per_row(STOPPING_METRIC, np.concatenate(self.processes.gather(ranks))).mean())


@dataclass
class Stages:
    """Takes a run through "stopping", "final" or both, from its checkpoint if there is one."""

    settings: TrainSettings
    processes: Processes
    checkpoint: Path | None = None
    progress: Progress = field(default_factory=Progress)
    saved: Weights = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.checkpoint is not None:
            found = None
            if self.processes.leads and self.checkpoint.exists():
                found = load_checkpoint(self.checkpoint)
            if found := self.processes.gather(found)[0]:
                self.progress, self.saved = found
                logger.info("Resuming after %s epoch %d.", found[0].stage, found[0].epoch)

    @recycled_memory()
    def stop_on_valid(self, model: TrainableModel, valid: Log, repeats: bool) -> None:
        """Train until valid stops improving, and leave the model at its best."""
        settings, progress = self.settings, self.progress
        best = under("best", self.saved)
        trainer = self._enter("stopping", model)
        validate = Validator(model, valid, repeats, self.processes)
        patience = settings.patience * settings.check_every
        while progress.epoch < min(settings.max_epochs, progress.best_epoch + patience):
            record = self._epoch(trainer, None)
            if progress.epoch % settings.check_every == 0 or progress.epoch == settings.max_epochs:
                weights = trainer.result()
                with trainer.swapped_in(weights):
                    record[f"valid_{STOPPING_METRIC}"] = score = validate()
                if score > progress.best_score:
                    progress.best_epoch, progress.best_score, best = progress.epoch, score, weights
            self._finish_epoch(trainer.state() | prefixed("best", best), record)
        logger.info("Valid was best after %d epochs.", progress.best_epoch)
        trainer.assign(best)
        self._choose(model, valid.take(~valid.is_search), repeats)

    def _choose(self, model: TrainableModel, rows: Log, repeats: bool) -> None:
        choices, scores = model.rec_choices(), []
        if not choices or len(rows) < MIN_VALID_ROWS:
            return
        validate = Validator(model, rows, repeats, self.processes)
        for choice in choices:
            model.choose(choice)
            scores.append(validate())
        self.progress.choice = choices[int(np.argmax(scores))]
        model.choose(self.progress.choice)
        for name, value in self.progress.choice.items():
            logger.info("Valid chose model.%s=%g.", name, value)

    @recycled_memory()
    def train(self, model: TrainableModel, epochs: int) -> None:
        model.choose(self.progress.choice)
        trainer = self._enter("final", model)
        while self.progress.epoch < epochs:
            record = self._epoch(trainer, epochs)
            self._finish_epoch(trainer.state(), record)
        trainer.assign(trainer.result())

    def _enter(self, stage: str, model: TrainableModel) -> Trainer:
        trainer = Trainer(model, self.settings, self.processes)
        if self.progress.stage == stage:
            trainer.restore(self.saved)
        else:
            self.progress.stage, self.progress.epoch = stage, 0
        self.saved = {}
        return trainer

    def _epoch(self, trainer: Trainer, epochs: int | None) -> dict[str, float]:
        number, start = self.progress.epoch + 1, time.perf_counter()
        shown = (
            self.processes.leads
            and progress_console.is_terminal
            and logger.isEnabledFor(logging.INFO)
        )
        with ProgressBar(console=progress_console, transient=True, disable=not shown) as bar:
            task = bar.add_task(f"epoch {number} of {epochs or '?'}", total=trainer.steps)
            loss = trainer.epoch(number, lambda: bar.advance(task))
        if not (math.isfinite(loss) and all(w.sum().isfinite() for w in trainer.weights.values())):
            kept = " The last good checkpoint is kept." if self.checkpoint and number > 1 else ""
            raise HypersarError(
                f"The loss turned NaN or infinite in epoch {number}. The likely cause is that "
                f"train.lr={self.settings.lr:g} is too high.{kept}"
            )
        self.progress.epoch = number
        return {"loss": loss, "seconds": time.perf_counter() - start}

    def _finish_epoch(self, state: Weights, record: dict[str, float]) -> None:
        progress = self.progress
        progress.history.append({"stage": progress.stage, "epoch": progress.epoch, **record})
        if self.checkpoint is not None and self.processes.leads:
            save_checkpoint(self.checkpoint, progress, state)
        figures = ", ".join(f"{name} {value:.4g}" for name, value in record.items())
        logger.info("%s epoch %d: %s", progress.stage, progress.epoch, figures)
