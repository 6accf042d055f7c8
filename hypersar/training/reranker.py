"""Train the rerankers on valid rows, by a softmax over each request's candidates."""

import itertools
import logging
from dataclasses import replace

import numpy as np

from hypersar.data.log import Log
from hypersar.evaluation.replay import Replay
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reranker import KINDS, Reranker
from hypersar.training.augmentation import MAKERS, Maker
from hypersar.training.distributed import Processes
from hypersar.training.examples import Examples
from hypersar.training.gains import signal_gains
from hypersar.training.reranker_network import Network
from hypersar.training.snapshots import snapshots
from hypersar.training.trainer import Trainer
from hypersar.util.settings import TrainSettings

logger = logging.getLogger(__name__)
MOST_REQUESTS, MOST_MADE_UP, FEWEST_EXAMPLES, HELD_BACK_SHARE = 20_000, 4_000, 100, 0.15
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
        kept, held_back = _samples(views, is_search and not is_made_up, most)
        parts, held = _made(main, kept), _made(main, held_back)
        if sum(map(len, parts + held)) < FEWEST_EXAMPLES or not sum(map(len, held)):
            continue
        parts += _made(extras, kept[:1])
        examples, held_examples = Examples.joined(parts), Examples.joined(held)
        del parts, held
        rerankers[kind] = _train(examples, held_examples, WEIGHT_DECAY[kind])
        if not is_made_up:
            gains[kind] = signal_gains(ranker, rerankers[kind], held_examples)
    return rerankers, gains


def _samples(
    views: list[tuple[Ranker, Replay]], is_search: bool, most: int
) -> tuple[list[Sample], list[Sample]]:
    """Draw requests of one kind from each view: those to train on, and those to hold back."""
    kept, held_back, rng = [], [], np.random.default_rng(0)
    for ranker, valid in views:
        numbers = valid.sample(most // len(views), valid.is_search() == is_search)
        is_held = rng.random(len(numbers)) < HELD_BACK_SHARE
        kept += [(ranker, valid, numbers[~is_held])] if not is_held.all() else []
        held_back += [(ranker, valid, numbers[is_held])] if is_held.any() else []
    return kept, held_back


def _made(makers: list[Maker], samples: list[Sample]) -> list[Examples]:
    return [examples for make in makers for sample in samples for examples in make(*sample)]


def _train(examples: Examples, held: Examples, weight_decay: float) -> Reranker:
    """The weights move only as long as that helps on the valid requests that are `held` back."""
    network = Network(examples)
    settings = TrainSettings(
        lr=LEARNING_RATE,
        weight_decay=weight_decay,
        batch_size=BATCH_SIZE,
        average_epochs=AVERAGED * BATCH_SIZE / max(len(examples), BATCH_SIZE),
    )
    trainer = Trainer(network, settings, Processes.alone("cpu"))
    held = replace(held, inputs=held.inputs.only(examples.inputs.names))
    best, best_step, least = network.reranker(), 0, network.held_out_loss(held)
    for epoch in itertools.count(1):
        trainer.epoch(epoch)
        with trainer.swapped_in(trainer.result()):
            if (loss := network.held_out_loss(held)) < least:
                best, best_step, least = network.reranker(), epoch * trainer.steps, loss
        if epoch * trainer.steps >= min(MOST_STEPS, best_step + PATIENCE):
            break
    return best
