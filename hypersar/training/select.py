"""A fit's first step: train on train, and let valid decide the plan."""

import logging
from functools import partial

import numpy as np

from hypersar.data.log import Log
from hypersar.data.split import TRAIN, VALID
from hypersar.evaluation.replay import Replay
from hypersar.models.base import Corpus
from hypersar.models.trainable import TrainableModel
from hypersar.ranking.ranker import Ranker
from hypersar.training.assembly import assemble
from hypersar.training.fitting import Fitting
from hypersar.training.plan import Plan
from hypersar.training.reranker import train_rerankers
from hypersar.training.stopping import MIN_VALID_ROWS, Validator, stop_on_valid

logger = logging.getLogger(__name__)
EPOCHS_WITHOUT_VALID = 20


def select(fitting: Fitting) -> tuple[Plan, Ranker | None]:
    """Return the plan, and the ranker that was fitted on train alone if finding it took one."""
    settings, model_class = fitting.settings, fitting.model_class
    is_trained = issubclass(model_class, TrainableModel)
    reranks = settings.blend and bool(settings.signals)
    if not _needs_valid(fitting, is_trained, reranks):
        return _without_valid(fitting), None

    corpus, known = fitting.corpus(fitting.rows(TRAIN)), fitting.dataset.up_to(VALID)
    kept, part = fitting.dataset.is_trained_on(known), fitting.dataset.part
    known, is_valid = known.take(kept), (part[part <= VALID] == VALID)[kept]
    if is_trained:
        valid = Replay(_numbered_as(corpus, known.take(is_valid)))
        validate = Validator(corpus.log, valid, fitting.shows_seen, fitting.epochs.processes)
        trials = model_class.trials(settings.model_options, corpus.log)
        build = partial(fitting.build, corpus)
        model, options, epochs = stop_on_valid(fitting.epochs, trials, build, validate)
    else:
        model, options, epochs = fitting.build(corpus, {}), {}, 0
    scorer = model.scorer()
    del model
    if not reranks and fitting.last_part > TRAIN:
        return Plan(options, epochs), None
    ranker = assemble(fitting, TRAIN, corpus, scorer, {})
    if not reranks:
        return Plan(options, epochs), ranker
    del scorer, corpus
    trained = train_rerankers(ranker, known, is_valid, fitting.epochs.processes.device)
    return Plan(options, epochs, *trained), ranker


def _needs_valid(fitting: Fitting, is_trained: bool, reranks: bool) -> bool:
    """Return whether the validation rows have anything to decide, and are enough to decide it."""
    train, options = fitting.settings.train, fitting.settings.model_options
    if fitting.dataset.size_of(VALID) < MIN_VALID_ROWS:
        return False
    if train.epochs is None:
        return is_trained or reranks
    return train.select and (
        reranks
        or (is_trained and fitting.model_class.has_open_options(options, fitting.rows(TRAIN)))
    )


def _numbered_as(corpus: Corpus, later: Log) -> Log:
    """Return later rows in ids that extend the corpus's."""
    if corpus.items is None:
        return later
    return later.renumbered(np.append(corpus.items, np.setdiff1d(later.item, corpus.items)))


def _without_valid(fitting: Fitting) -> Plan:
    """Take the likeliest options."""
    settings, epochs = fitting.settings, fitting.settings.train.epochs
    if epochs is None and issubclass(fitting.model_class, TrainableModel):
        epochs = min(EPOCHS_WITHOUT_VALID, settings.train.max_epochs)
        logger.info("Too few valid rows to stop on: training for %d epochs.", epochs)
    trials = fitting.model_class.trials(settings.model_options, fitting.rows(fitting.last_part))
    return Plan(trials[0], epochs or 0)
