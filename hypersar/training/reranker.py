"""Train the rerankers on valid rows, by a softmax over each request's candidates."""

import itertools
import logging
from dataclasses import dataclass, field

import numpy as np
import torch

from hypersar.data.log import Log
from hypersar.evaluation.replay import Replay
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reranker import KINDS, Reranker
from hypersar.training.augmentation import MAKERS, Maker
from hypersar.training.device_stage import on_device
from hypersar.training.distributed import Processes
from hypersar.training.examples import Examples
from hypersar.training.gains import signal_gains
from hypersar.training.reranker_network import Network, TrainingSet
from hypersar.training.snapshots import Snapshot, snapshots
from hypersar.training.trainer import Trainer
from hypersar.util.memory import release_memory
from hypersar.util.settings import TrainSettings

logger = logging.getLogger(__name__)
MOST_REQUESTS, MOST_MADE_UP, FEWEST_EXAMPLES = 20_000, 4_000, 100
# Each network holds back one fold of the requests.
FOLDS, MOST_NETWORKS = 7, 3
LEARNING_RATE, BATCH_SIZE, WEIGHT_DECAY = 0.01, 128, {"rec": 1.0, "search": 0.3}
# All in steps.
MOST_STEPS, PATIENCE, AVERAGED = 1200, 100, 30


@dataclass
class Collected:
    """One kind's examples: the `folds` that networks hold back, and the `others`.

    `size` leaves out the extras. Searches that are made up come from recommendations.
    """

    kind: str
    is_made_up: bool
    folds: list[list[Examples]] = field(default_factory=lambda: [[] for _ in range(MOST_NETWORKS)])
    others: list[Examples] = field(default_factory=list)
    size: int = 0

    def add(self, snapshot: Snapshot) -> None:
        ranker, valid, share = snapshot
        main, extras = MAKERS["made-up search" if self.is_made_up else self.kind]
        most = round(share * (MOST_MADE_UP if self.is_made_up else MOST_REQUESTS))
        is_search = self.kind == "search" and not self.is_made_up
        numbers = valid.sample(most, valid.is_search() == is_search)
        fold = np.minimum(valid.hashes(numbers) % FOLDS, MOST_NETWORKS)
        # The extras fit signals again, which is best done before the examples fill the memory.
        extra = [] if self.others else _made(extras, ranker, valid, numbers[fold == MOST_NETWORKS])
        release_memory(len(ranker.items))
        for number, parts in enumerate([*self.folds, self.others]):
            made = _made(main, ranker, valid, numbers[fold == number])
            parts += made
            self.size += _size(made)
        self.others += extra


def train_rerankers(
    ranker: Ranker, known: Log, is_valid: np.ndarray, device: torch.device
) -> tuple[dict[str, Reranker], dict[str, dict[str, float]]]:
    """Return a reranker for each kind that there are examples of, and what each signal adds to it.

    `known` has the rows that the ranker was fitted on, and those that are valid.
    """
    logger.info("Training the reranker on valid.")
    has_searches = known.targets.is_search.sum() >= FEWEST_EXAMPLES
    kinds = [Collected(kind, is_made_up=kind == "search" and not has_searches) for kind in KINDS]
    for snapshot in snapshots(on_device(ranker, device), known, is_valid):
        for one in reversed(kinds):
            one.add(snapshot)
            release_memory(len(ranker.items))
    rerankers, gains = {}, {}
    for one in kinds:
        if one.size >= FEWEST_EXAMPLES and all(map(_size, one.folds)):
            rerankers[one.kind] = reranker = _ensemble(one, device)
            if not one.is_made_up:
                gains[one.kind] = signal_gains(ranker, reranker, Examples.joined(one.folds[0]))
    return rerankers, gains


def _made(makers: list[Maker], ranker: Ranker, valid: Replay, some: np.ndarray) -> list[Examples]:
    return [part for make in makers for part in make(ranker, valid, some)] if len(some) else []


def _size(parts: list[Examples]) -> int:
    return sum(map(len, parts))


def _ensemble(examples: Collected, device: torch.device) -> Reranker:
    """Networks share one budget of steps. On few examples they stop early, and differ by chance."""
    groups, members, steps = [*examples.folds, examples.others], list[Reranker](), 0
    fold = np.repeat(np.arange(len(groups)), list(map(_size, groups)))
    parts = [part for group in groups for part in group]
    for group in groups[1:]:
        group.clear()
    data = TrainingSet(Examples.joined(parts), device)
    while len(members) < MOST_NETWORKS and steps < MOST_STEPS / 2:
        network = Network(data, np.equal(fold, len(members)), seed=len(members))
        member, taken = _train(network, WEIGHT_DECAY[examples.kind])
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
    trainer = Trainer(network, settings, Processes(network.data.x.device))
    best, best_step, least = network.reranker(), 0, network.held_out_loss()
    for epoch in itertools.count(1):
        trainer.epoch(epoch)
        with trainer.averaged():
            if (loss := network.held_out_loss()) < least:
                best, best_step, least = network.reranker(), epoch * trainer.steps, loss
        if epoch * trainer.steps >= min(MOST_STEPS, best_step + PATIENCE):
            break
    return best, epoch * trainer.steps
