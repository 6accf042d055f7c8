"""Train the rerankers on valid rows, by a softmax over each request's candidates."""

import itertools
import logging
from dataclasses import replace

import numpy as np

from hypersar.data.log import Log
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reranker import KINDS, Reranker
from hypersar.training import augmentation
from hypersar.training.distributed import Processes
from hypersar.training.examples import Examples, valid_examples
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
        is_made_up = is_search and not known.is_search.any()
        most = (MOST_MADE_UP if is_made_up else MOST_REQUESTS) // len(views)
        asked = [
            (view, valid, numbers)
            for view, valid in views
            if len(
                numbers := valid.sample(most, valid.is_search() == (is_search and not is_made_up))
            )
        ]
        if is_made_up:
            parts = [part for one in asked for part in augmentation.searches_for_choices(*one)]
        else:
            parts = [valid_examples(*one) for one in asked]
        if sum(map(len, parts)) < FEWEST_EXAMPLES:
            continue
        examples = Examples.joined(parts)
        del parts
        is_held = np.random.default_rng(0).random(len(examples)) < HELD_BACK_SHARE
        makers = [] if is_made_up else [augmentation.cold_users]
        makers += [augmentation.unseen_words, augmentation.searches_by_name] if is_search else []
        further = [part for make in makers for part in make(*asked[0])]
        held, examples = (
            examples.take(is_held),
            Examples.joined([examples.take(~is_held), *further]),
        )
        rerankers[kind] = _train(examples, held, WEIGHT_DECAY[kind])
        if not is_made_up:
            gains[kind] = signal_gains(ranker, rerankers[kind], held)
    return rerankers, gains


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
