"""From a data set and settings to a ranker."""

import logging
import time
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from hypersar.data.dataset import Dataset
from hypersar.data.log import Log
from hypersar.data.split import TEST, TRAIN, VALID
from hypersar.data.timeline import people_come_back
from hypersar.evaluation.replay import Replay
from hypersar.models.base import MODELS, BaseModel, Corpus
from hypersar.models.trainable import TrainableModel
from hypersar.ranking.blend import STARTING_WEIGHTS, WITHOUT_A_MODEL, Blend, Network
from hypersar.ranking.counting import with_items_placed, with_signals
from hypersar.ranking.ranker import Ranker
from hypersar.signals.base import SIGNALS
from hypersar.signals.context import Histories
from hypersar.signals.placing import Placer
from hypersar.signals.scorers.base import Scorer
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.signals.scorers.dot import DotScorer
from hypersar.text.attributes import content_keywords
from hypersar.text.embedders import build_embedder
from hypersar.text.features import KeywordFeatures, KeywordGuesser
from hypersar.text.index import TextIndex
from hypersar.text.keyphrases import collect_keyphrases
from hypersar.text.queries import QueryReader
from hypersar.text.vocabulary import Vocabulary
from hypersar.training.blend import learn_blend
from hypersar.training.epochs import Epochs
from hypersar.training.memory_estimate import refuse_unless_it_fits
from hypersar.training.stopping import MIN_VALID_ROWS, Choice, Validator, stop_on_valid
from hypersar.training.threads import considerate_threads
from hypersar.util.settings import Settings

logger = logging.getLogger(__name__)
SCORED_PART = {"valid": VALID, "test": TEST}
UNWATCHED_EPOCHS = 20


@dataclass
class Fitting:
    settings: Settings
    dataset: Dataset
    epochs: Epochs
    embed_seconds: float = field(default=0.0, init=False)

    @considerate_threads()
    def fit(self) -> Ranker:
        """Fit on the rows that `eval` and `refit` allow.

        Without `train.epochs`, valid first stops a model fitted on train, and fits the blend.
        """
        settings, progress = self.settings, self.epochs.progress
        log, count = self._rows(self.last_part), settings.train.epochs
        if not len(log):
            return self._finished(self._ranker(Corpus(log, Vocabulary.empty(), None), None))
        is_trained = issubclass(self.kind, TrainableModel)
        if is_trained:
            refuse_unless_it_fits(settings, log, self.epochs.processes)
        if count is not None or (self.dataset.part == VALID).sum() < MIN_VALID_ROWS:
            progress.choice = self.kind.trials(settings.model_options, log)[0]
            if is_trained and count is None:
                count = min(UNWATCHED_EPOCHS, settings.train.max_epochs)
                logger.info("Too few valid rows to stop on: training for %d epochs.", count)
        elif (is_trained or self._learns_blend) and progress.stage != "final":
            ranker = self._watch_valid()
            if ranker is not None:
                return self._finished(ranker)
        corpus = self.corpus(log)
        model = self.build(corpus, progress.choice)
        if isinstance(model, TrainableModel):
            self.epochs.train(model, count or progress.best_epoch)
        scorer = model.scorer()
        del model
        return self._finished(self._ranker(corpus, scorer))

    @property
    def last_part(self) -> int:
        """The last of the parts that the model is fitted on."""
        return SCORED_PART.get(self.settings.eval, TEST + 1) - 1 if self.settings.refit else TRAIN

    @property
    def kind(self) -> type[BaseModel]:
        return MODELS[self.settings.model_name]

    def corpus(self, log: Log) -> Corpus:
        settings, features = self.settings, None
        content = self._content if self.kind.reads_content(settings.model_options) else None
        vocabulary = Vocabulary.from_log(log, settings.text, content or ())
        if self.kind.uses_embedder and len(vocabulary):
            start = time.perf_counter()
            if embedder := build_embedder(settings.emb, log, settings.seed):
                logger.info("Keyword vectors: %s.", embedder.description)
                embedder = embedder.on(str(self.epochs.processes.device))
                features = KeywordFeatures.fit(embedder, vocabulary.names, settings.emb.components)
            self.embed_seconds += time.perf_counter() - start
        return Corpus(log, vocabulary, features, content and vocabulary.content_bags(content))

    def build(self, corpus: Corpus, choice: Choice) -> Any:
        return self.kind(corpus, replace(self.settings.model_options, **choice), self.settings.seed)

    def _rows(self, part: int) -> Log:
        """The rows to learn from, of the parts up to this one."""
        log = self.dataset.up_to(part)
        return log.take(self.dataset.is_trained_on(log))

    def _watch_valid(self) -> Ranker | None:
        """Fit on train, and note what valid makes of it. Return it, unless a refit is to follow."""
        progress, corpus = self.epochs.progress, self.corpus(self._rows(TRAIN))
        known, part = self.dataset.up_to(VALID), self.dataset.part
        kept = self.dataset.is_trained_on(known)
        known, is_valid = known.take(kept), (part[part <= VALID] == VALID)[kept]
        valid, is_last = Replay(known.take(is_valid)), self.last_part == TRAIN
        if issubclass(self.kind, TrainableModel):
            trials = self.kind.trials(self.settings.model_options, corpus.log)
            validate = Validator(corpus.log, valid, self._returns, self.epochs.processes)
            scorer = stop_on_valid(
                self.epochs, trials, partial(self.build, corpus), validate
            ).scorer()
        else:
            scorer = self.build(corpus, {}).scorer()
        if not (is_last or self._learns_blend):
            return None
        ranker = self._ranker(corpus, scorer, TRAIN)
        if self._learns_blend:
            logger.info("Fitting the blend on valid.")
            networks, progress.gains = learn_blend(ranker, known, is_valid)
            progress.networks = {kind: network.as_lists() for kind, network in networks.items()}
        return ranker if is_last else None

    def _ranker(self, corpus: Corpus, scorer: Scorer | None, part: int | None = None) -> Ranker:
        settings, dataset, features = self.settings, self.dataset, corpus.features
        part = self.last_part if part is None else part
        log = dataset.up_to(part)
        histories = Histories(log, dataset.is_trained_on(log), forgotten=dataset.forgotten)
        histories = histories.rejecting(dataset.rejected_up_to(part))
        guesser = None
        if scorer is not None:
            scorer.learn_fold_in(histories.seen)
        if settings.text.embed_unseen and features and isinstance(scorer, DotScorer):
            guesser = KeywordGuesser.fit(features, scorer.keywords, corpus.vocabulary.counts)
        weights = self.kind.weights or (STARTING_WEIGHTS if self._signals else {})
        if scorer is None and self.kind.weights is None:
            weights = weights | WITHOUT_A_MODEL
        ranker = Ranker(
            histories,
            scorer,
            QueryReader(
                corpus.vocabulary, tolerant=settings.text.correct_spelling, guesser=guesser
            ),
            self._returns,
            blend=Blend(dict(weights)),
            placer=self._placer(corpus, scorer),
            reading=dataset.reading,
            about={
                "model": settings.model_name,
                "recipe": settings.recipe_name,
                "emb": settings.emb.label if features else "random",
                "vectors": features.embedder.description if features else None,
                "data": settings.data.name,
                "rows": len(log),
                "device": str(self.epochs.processes.device.type),
            },
        )
        ranker = with_items_placed(ranker, np.setdiff1d(np.arange(len(log.items)), corpus.log.item))
        return with_signals(ranker, self._signals, self._index)

    def _finished(self, ranker: Ranker) -> Ranker:
        learnt = self.epochs.progress.networks
        blend = Blend(
            ranker.blend.weights, {kind: Network.of_lists(learnt[kind]) for kind in learnt}
        )
        keyphrases = collect_keyphrases(ranker.histories.votes, self.settings.keyphrases)
        return replace(ranker, blend=blend, keyphrases=keyphrases)

    def _placer(self, corpus: Corpus, scorer: Scorer | None) -> Placer | None:
        if corpus.content is None or not isinstance(scorer, CosineScorer):
            return None
        embedder = corpus.features.embedder if corpus.features else None
        trained, start = np.unique(corpus.log.item), time.perf_counter()
        parts = corpus.content, corpus.log.catalogue.titles, scorer.directions, corpus.popularity
        encoder = embedder if embedder is not None and embedder.reads_sentences else None
        bags, titles, directions, people = (part[trained] for part in parts)
        placer = Placer.fit(bags, titles, directions, people, encoder)
        self.embed_seconds += time.perf_counter() - start if encoder else 0
        return placer

    @cached_property
    def _signals(self) -> list[str]:
        """A catalogue with no log is searched by its text, whatever the model."""
        needed = () if len(self.dataset.log) else ("text", "content", "popularity")
        tags = dict.fromkeys([*self.kind.signals, *self.settings.signals, *needed])
        return [SIGNALS[tag].tag for tag in tags]

    @property
    def _learns_blend(self) -> bool:
        return self.settings.blend and bool(self.settings.signals)

    @cached_property
    def _returns(self) -> bool:
        return not self.dataset.published and people_come_back(self._rows(self.last_part))

    @cached_property
    def _index(self) -> TextIndex | None:
        return TextIndex.of(self.dataset.log.catalogue) if self._signals else None

    @cached_property
    def _content(self) -> list[list[str]]:
        return content_keywords(self.dataset.log.catalogue)


def announce(dataset: Dataset) -> None:
    """Say what was read. Lost or altered rows are told even when progress is not."""
    for note in dataset.notes:
        logger.info("%s", note)
    for warning in dataset.warnings:
        logger.warning("%s", warning)
    logger.info("%s", dataset.summary())
