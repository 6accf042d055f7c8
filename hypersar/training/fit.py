"""From a data set and settings to a ranker, in two steps: `select` a plan, then `fit` by it."""

import logging
from dataclasses import replace

from hypersar.data.dataset import Dataset
from hypersar.data.split import TRAIN
from hypersar.models.base import Corpus
from hypersar.models.trainable import TrainableModel
from hypersar.ranking.ranker import Ranker
from hypersar.text.keyphrases import collect_keyphrases
from hypersar.text.vocabulary import Vocabulary
from hypersar.training.assembly import assemble
from hypersar.training.fitting import Fitting
from hypersar.training.memory_estimate import refuse_unless_it_fits
from hypersar.training.plan import Plan
from hypersar.training.select import select
from hypersar.training.threads import usable_threads
from hypersar.util.memory import release_memory

logger = logging.getLogger(__name__)


@usable_threads()
def select_and_fit(fitting: Fitting) -> tuple[Ranker, Plan]:
    """Choose options, epochs and rerankers on valid, and then refit. It resumes a checkpoint."""
    log, progress = fitting.rows(fitting.last_part), fitting.epochs.progress
    if not len(log):
        corpus = Corpus(log, Vocabulary.empty(), None)
        return _with_keyphrases(fitting, assemble(fitting, TRAIN, corpus, None, {})), Plan()
    if issubclass(fitting.model_class, TrainableModel):
        release_memory(len(log.items))
        refuse_unless_it_fits(fitting.settings, log, fitting.epochs.processes)
    plan, on_train = (Plan.from_json(progress.plan), None) if progress.plan else select(fitting)
    if on_train is not None and fitting.last_part == TRAIN:
        return _with_keyphrases(fitting, replace(on_train, rerankers=plan.rerankers)), plan
    del on_train
    release_memory(len(log.items), collect=True)
    # The next checkpoint records it, so that a resumed run need not select again.
    progress.plan = plan.as_json()
    return _with_keyphrases(fitting, fit(fitting, plan)), plan


def fit(fitting: Fitting, plan: Plan) -> Ranker:
    """Train a new model on all the rows that the settings allow. It takes the plan's rerankers."""
    corpus = fitting.corpus(fitting.rows(fitting.last_part))
    model = fitting.build(corpus, plan.options)
    if isinstance(model, TrainableModel):
        fitting.epochs.train(model, plan.epochs)
    scorer = model.scorer()
    del model
    return assemble(fitting, fitting.last_part, corpus, scorer, plan.rerankers)


def _with_keyphrases(fitting: Fitting, ranker: Ranker) -> Ranker:
    keyphrases = collect_keyphrases(ranker.histories.votes, fitting.settings.keyphrases)
    return replace(ranker, keyphrases=keyphrases)


def announce(dataset: Dataset) -> None:
    """Say what was read. Lost or altered rows are told even when progress is not."""
    for note in dataset.notes:
        logger.info("%s", note)
    for warning in dataset.warnings:
        logger.warning("%s", warning)
    logger.info("%s", dataset.summary())
