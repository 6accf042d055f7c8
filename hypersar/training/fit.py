"""From a data set and settings to a model that ranks."""

import importlib
import logging
import time
from dataclasses import dataclass, field
from typing import Any

import torch

from hypersar.data.dataset import Dataset
from hypersar.data.log import Log
from hypersar.data.split import TEST, TRAIN, VALID
from hypersar.models.base import BaseModel, Corpus
from hypersar.models.trainable import TrainableModel
from hypersar.ranking.ranker import Ranker
from hypersar.signals.scorers.dot import DotScorer
from hypersar.text.embedders import build_embedder
from hypersar.text.features import KeywordFeatures, KeywordGuesser
from hypersar.text.keyphrases import collect_keyphrases
from hypersar.text.queries import QueryReader
from hypersar.text.vocabulary import Vocabulary
from hypersar.training.stopping import MIN_VALID_ROWS, Stages
from hypersar.util.errors import HypersarError
from hypersar.util.limits import refuse_unless_fits
from hypersar.util.settings import Settings

logger = logging.getLogger(__name__)
LAST_FITTED_PART = {"valid": TRAIN, "test": VALID, "none": TEST}
UNWATCHED_EPOCHS = 20
# Fitted to the peaks that scripts/scaling.py measures.
VECTOR_COPIES, BYTES_A_ROW = 24, 300


@dataclass
class Fitting:
    settings: Settings
    stages: Stages
    embed_seconds: float = field(default=0.0, init=False)

    def fit(self, dataset: Dataset) -> Ranker:
        """Fit on the rows that `eval` allows. Without `train.epochs`, stop on valid and refit."""
        last_part = LAST_FITTED_PART[self.settings.eval]
        if not issubclass(self._model_class(), TrainableModel):
            return self._ranker(self.build(dataset.up_to(last_part)))
        self._refuse_unless_fits(dataset.log, int((dataset.part <= last_part).sum()))
        epochs = self.settings.train.epochs
        if epochs is None and (dataset.part == VALID).sum() < MIN_VALID_ROWS:
            epochs = min(UNWATCHED_EPOCHS, self.settings.train.max_epochs)
            logger.info("Too few valid rows to stop on: training for %d epochs.", epochs)
        if epochs is None:
            if self.stages.progress.stage != "final":
                model = self.build(dataset.up_to(TRAIN))
                self.stages.stop_on_valid(model, dataset.only(VALID), not dataset.published)
                if last_part == TRAIN:
                    return self._ranker(model)
                del model
            epochs = self.stages.progress.best_epoch
        model = self.build(dataset.up_to(last_part))
        self.stages.train(model, epochs)
        return self._ranker(model)

    def build(self, log: Log) -> Any:
        settings, model_class = self.settings, self._model_class()
        if not len(log):
            raise HypersarError("There are no training rows.")
        vocabulary, features = Vocabulary.from_log(log, settings.text), None
        if model_class.uses_embedder and len(vocabulary):
            start = time.perf_counter()
            if embedder := build_embedder(settings.emb, log, settings.seed):
                logger.info("Keyword vectors: %s.", embedder.description)
                features = KeywordFeatures.fit(embedder, vocabulary.names, settings.emb.components)
            self.embed_seconds += time.perf_counter() - start
        return model_class(Corpus(log, vocabulary, features), settings.model_options, settings.seed)

    def _refuse_unless_fits(self, log: Log, rows: int) -> None:
        train, processes, dim = (
            self.settings.train,
            self.stages.processes,
            self.settings.model_options.dim,
        )
        batch = min(rows, train.batch_size or rows // train.steps_per_epoch) // processes.size
        nodes = len(log.users) + len(log.items)
        vectors = 4 * dim * VECTOR_COPIES * (nodes + batch)
        job = f"Training on {rows:,} rows with {nodes:,} users and items"
        fix = "Lower model.dim, raise train.steps_per_epoch, or leave out rare users and items."
        if processes.device.type == "cuda":
            available = torch.cuda.get_device_properties(processes.device).total_memory
            refuse_unless_fits(vectors, f"{job} on this GPU", fix, available)
            vectors = 0
        refuse_unless_fits(vectors + BYTES_A_ROW * rows, job, fix)

    def _model_class(self) -> type[BaseModel]:
        return importlib.import_module(
            "hypersar.models."
            + ("" if self.settings.model_name == "hypersar" else "baselines.")
            + self.settings.model_name
        ).Model

    def _ranker(self, model: BaseModel) -> Ranker:
        settings, corpus = self.settings, model.corpus
        scorer = model.scorer()
        scorer.learn_fold_in(corpus.seen)
        guesser = None
        if settings.text.embed_unseen and corpus.features and isinstance(scorer, DotScorer):
            guesser = KeywordGuesser.fit(corpus.features, scorer.keywords, corpus.vocabulary.counts)
        return Ranker(
            users=corpus.log.users,
            items=corpus.log.items,
            titles=corpus.log.catalogue.titles,
            seen=corpus.seen,
            scorer=scorer,
            reader=QueryReader(corpus.vocabulary, settings.text.correct_spelling, guesser),
            keyphrases=collect_keyphrases(corpus.log, settings.keyphrases),
            about={
                "model": settings.model_name,
                "recipe": settings.recipe_name,
                "emb": settings.emb.label if corpus.features else "random",
                "vectors": corpus.features.embedder.description if corpus.features else None,
                "data": settings.data.name,
                "rows": len(corpus.log),
            },
        )


def announce(dataset: Dataset) -> None:
    """Say what was read. Lost or altered rows are told even when progress is not."""
    for note in dataset.notes:
        logger.info("%s", note)
    for warning in dataset.warnings:
        logger.warning("%s", warning)
    logger.info("%s", dataset.summary())
