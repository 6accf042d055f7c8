"""Train the rerankers on valid rows, by a softmax over each request's candidates."""

import itertools
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from hypersar.data.log import Log
from hypersar.evaluation.replay import Replay
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reranker import KINDS, Reranker
from hypersar.training.augmentation import MAKERS, Maker
from hypersar.training.distributed import Processes
from hypersar.training.examples import Examples
from hypersar.training.gains import signal_gains
from hypersar.training.reranker_network import Network, TrainingSet
from hypersar.training.snapshots import snapshots
from hypersar.training.trainer import Trainer
from hypersar.util.settings import TrainSettings

logger = logging.getLogger(__name__)
MOST_REQUESTS, MOST_MADE_UP, FEWEST_EXAMPLES = 20_000, 4_000, 100
# Each network holds back one fold of the requests.
FOLDS, MOST_NETWORKS = 7, 3
LEARNING_RATE, BATCH_SIZE, WEIGHT_DECAY = 0.01, 128, {"rec": 1.0, "search": 0.3}
# All in steps.
MOST_STEPS, PATIENCE, AVERAGED = 1200, 100, 30
# A ranker, valid, and the numbers of some of its requests.
Sample = tuple[Ranker, Replay, np.ndarray]


def train_rerankers(
    ranker: Ranker, known: Log, is_valid: np.ndarray
) -> tuple[dict[str, Reranker], dict[str, dict[str, float]]]:
    """Return a reranker for each kind that there are examples of, and what each signal adds to it.

    `known` has the rows that the ranker was fitted on, and those that are valid.
    """
    logger.info("Training the reranker on valid.")
    rerankers, gains, views = {}, {}, list(snapshots(ranker, known, is_valid))
    for kind in KINDS:
        is_search = kind == "search"
        is_made_up = is_search and known.targets.is_search.sum() < FEWEST_EXAMPLES
        main, extras = MAKERS["made-up search" if is_made_up else kind]
        most = MOST_MADE_UP if is_made_up else MOST_REQUESTS
        samples = list(_samples(views, is_search and not is_made_up, most))
        folds = [_made(main, _of_folds(samples, [fold])) for fold in range(MOST_NETWORKS)]
        never_held = _of_folds(samples, range(MOST_NETWORKS, FOLDS))
        others = _made(main, never_held)
        if _size(others) + sum(map(_size, folds)) < FEWEST_EXAMPLES or not all(map(_size, folds)):
            continue
        held = [Examples.joined(parts) for parts in folds]
        others += _made(extras, never_held[:1])
        del folds
        rerankers[kind] = _ensemble(others, held, WEIGHT_DECAY[kind])
        if not is_made_up:
            gains[kind] = signal_gains(ranker, rerankers[kind], held[0])
    return rerankers, gains


def _samples(views: list[tuple[Ranker, Replay]], is_search: bool, most: int) -> Iterator[Sample]:
    for ranker, valid in views:
        yield ranker, valid, valid.sample(most // len(views), valid.is_search() == is_search)


def _of_folds(samples: list[Sample], folds: Sequence[int]) -> list[Sample]:
    parts = (
        (ranker, valid, numbers[np.isin(valid.hashes(numbers) % FOLDS, folds)])
        for ranker, valid, numbers in samples
    )
    return [part for part in parts if len(part[2])]


def _made(makers: list[Maker], samples: list[Sample]) -> list[Examples]:
    return [examples for make in makers for sample in samples for examples in make(*sample)]


def _size(parts: list[Examples]) -> int:
    return sum(map(len, parts))


def _ensemble(others: list[Examples], folds: list[Examples], weight_decay: float) -> Reranker:
    """Networks share one budget of steps. On few examples they stop early, and differ by chance."""
    data, members, steps = TrainingSet(Examples.joined([*folds, *others])), list[Reranker](), 0
    fold = np.repeat(np.arange(len(folds) + 1), [*map(len, folds), _size(others)])
    others.clear()
    while len(members) < len(folds) and steps < MOST_STEPS / 2:
        member, taken = _train(
            Network(data, np.equal(fold, len(members)), len(members)), weight_decay
        )
        members, steps = [*members, member], steps + taken
    return Reranker.mean(members)


def _train(network: Network, weight_decay: float) -> tuple[Reranker, int]:
    """Return the weights that did best on the requests that are held back, and the steps run."""
    settings = TrainSettings(
        lr=LEARNING_RATE,
        weight_decay=weight_decay,
        batch_size=BATCH_SIZE,
        average_epochs=AVERAGED * BATCH_SIZE / max(network.rows, BATCH_SIZE),
    )
    trainer = Trainer(network, settings, Processes.alone("cpu"))
    best, best_step, least = network.reranker(), 0, network.held_out_loss()
    for epoch in itertools.count(1):
        trainer.epoch(epoch)
        with trainer.swapped_in(trainer.result()):
            if (loss := network.held_out_loss()) < least:
                best, best_step, least = network.reranker(), epoch * trainer.steps, loss
        if epoch * trainer.steps >= min(MOST_STEPS, best_step + PATIENCE):
            break
    return best, epoch * trainer.steps
