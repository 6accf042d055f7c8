"""Early stopping: train each trial until valid stops improving, and keep the best of them."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from hypersar.data.log import Log
from hypersar.evaluation.metrics import per_row
from hypersar.evaluation.replay import Replay
from hypersar.models.trainable import TrainableModel
from hypersar.ranking.ranker import Ranker
from hypersar.signals.history import Histories
from hypersar.signals.scorers.base import Scorer
from hypersar.text.analyser import Analyser
from hypersar.text.queries import QueryReader
from hypersar.text.spelling import Speller
from hypersar.training.allocator import recycled_memory
from hypersar.training.checkpoint import Progress
from hypersar.training.device_stage import on_device
from hypersar.training.distributed import Processes
from hypersar.training.epochs import Epochs
from hypersar.training.trainer import prefixed, under
from hypersar.util.settings import TrainSettings

logger = logging.getLogger(__name__)
# A deep cut-off moves more smoothly from epoch to epoch than NDCG@20 does.
STOPPING_METRIC = "ndcg@100"
VALIDATED = f"valid_{STOPPING_METRIC}"
VALIDATED_REQUESTS = 6_000
# Fewer valid rows than this are noise.
MIN_VALID_ROWS = 100
# A trial is given up when it is this far behind what an earlier one had after as many epochs.
HOPELESS = 0.985
# A smaller relative gain is no reason to go on.
LEAST_GAIN = 0.005
Choice = dict[str, Any]


class Validator:
    """Scores a model alone, with no signals, on a fixed sample of the valid requests."""

    def __init__(self, train: Log, valid: Replay, shows_seen: bool, processes: Processes) -> None:
        self.histories, self.valid = Histories.of(train), valid
        self.shows_seen, self.processes = shows_seen, processes
        self.speller = Speller.of(train, Analyser(), None)

    def __call__(
        self, model: TrainableModel, scorer: Scorer, among: np.ndarray | None = None
    ) -> float:
        processes = self.processes
        if self.valid.has_histories:
            scorer.learn_fold_in(self.histories.seen)
        reader = QueryReader(model.corpus.vocabulary, self.speller)
        ranker = on_device(
            Ranker(self.histories, scorer, reader, self.shows_seen), processes.device
        )
        own = np.array_split(self.valid.sample(VALIDATED_REQUESTS, among), processes.size)
        ranks = self.valid.rank(ranker, own[processes.rank])[1]
        return float(
            per_row(STOPPING_METRIC, np.sort(np.concatenate(processes.gather(ranks)))).mean()
        )


@recycled_memory()
def stop_on_valid(
    epochs: Epochs,
    trials: Sequence[Choice],
    build: Callable[[Choice], TrainableModel],
    validate: Validator,
) -> tuple[TrainableModel, Choice, int]:
    """Return the best model that any trial reached, its options, and the epochs worth a refit."""
    progress, settings = epochs.progress, epochs.settings
    best = under("best", epochs.saved)
    for number in range(progress.trial, len(trials)):
        if len(trials) > 1:
            logger.info("Trying %s.", _spelt(trials[number]))
        model = build(trials[number])
        trainer = epochs.enter("stopping", model, number)
        while not _is_over(epochs):
            record = epochs.run(trainer, settings.epochs)
            if _is_checked(progress.epoch, settings):
                with trainer.averaged():
                    record[VALIDATED] = score = validate(model, model.scorer())
                if score > progress.best_score:
                    progress.best_epoch, progress.best_score = progress.epoch, score
                    best.clear()
                    progress.choice, best = dict(trials[number]), trainer.result()
            epochs.finish(trainer.state() | prefixed("best", best), record)
        # Two trials at once would double the memory.
        del trainer
        if number + 1 < len(trials) or not trials[number].items() <= progress.choice.items():
            del model
    if not trials[-1].items() <= progress.choice.items():
        model = build(progress.choice)
    model.load_state_dict(best)
    winner = next(n for n, one in enumerate(trials) if one.items() <= progress.choice.items())
    enough = _last_gain(_checks(progress, winner))
    if settings.epochs is None:
        logger.info(
            "Valid was best after %d epochs, and nearly so after %d.", progress.best_epoch, enough
        )
    choice = progress.choice | _best_variant(model, validate)
    model.choose(choice)
    if choice:
        logger.info("Valid chose %s.", _spelt(choice))
    return model, choice, enough


def _is_checked(epoch: int, settings: TrainSettings) -> bool:
    """Return whether to validate after an epoch. With a fixed number, only the last one is."""
    if settings.epochs is not None:
        return epoch == settings.epochs
    return epoch % settings.check_every == 0 or epoch == settings.max_epochs


def _is_over(epochs: Epochs) -> bool:
    progress, settings = epochs.progress, epochs.settings
    if settings.epochs is not None:
        return progress.epoch >= settings.epochs
    own, patience = _checks(progress, progress.trial), settings.patience * settings.check_every
    if progress.epoch >= min(settings.max_epochs, _last_gain(own) + patience):
        return True
    earlier = [pair for trial in range(progress.trial) for pair in _checks(progress, trial).items()]
    if len(own) < 2 or not earlier:
        return False
    before, now = (
        _best_by(own.items(), epoch) / (_best_by(earlier, epoch) or 1e-9)
        for epoch in list(own)[-2:]
    )
    # One that is behind goes on only while, at its present pace, it would lead at the next check.
    return now < HOPELESS or max(now, now + (now - before) - LEAST_GAIN) < 1


def _checks(progress: Progress, trial: int) -> dict[int, float]:
    """Return a trial's scores on valid, by epoch."""
    own = (record for record in progress.history if record["trial"] == trial)
    return {record["epoch"]: record[VALIDATED] for record in own if VALIDATED in record}


def _best_by(checks: Iterable[tuple[int, float]], last: int) -> float:
    return max((score for epoch, score in checks if epoch <= last), default=0)


def _last_gain(checks: dict[int, float]) -> int:
    """Return the last epoch that was better by LEAST_GAIN."""
    gained_at, level = 0, -1.0
    for epoch, score in checks.items():
        if score > level * (1 + LEAST_GAIN):
            gained_at, level = epoch, score
    return gained_at


def _best_variant(model: TrainableModel, validate: Validator) -> Choice:
    if (~validate.valid.rows.is_search).sum() < MIN_VALID_ROWS:
        return {}
    is_rec = ~validate.valid.is_search()
    scored = [(validate(model, scorer, is_rec), choice) for choice, scorer in model.rec_variants()]
    return max(scored, key=lambda pair: pair[0])[1] if scored else {}


def _spelt(choice: Choice) -> str:
    return ", ".join(f"model.{name}={str(value).lower()}" for name, value in choice.items())
