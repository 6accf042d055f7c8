"""One job's rows, and the untrained models that are built on them."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from hypersar.data.dataset import Dataset
from hypersar.data.log import Log
from hypersar.data.split import TEST, TRAIN, VALID
from hypersar.data.timeline import people_come_back
from hypersar.models.base import MODELS, BaseModel, Corpus
from hypersar.signals.semantic import Semantic
from hypersar.signals.text import Text
from hypersar.text.analyser import Analyser
from hypersar.text.attributes import content_keywords
from hypersar.text.documents import documents_of
from hypersar.text.embedders import build_embedder
from hypersar.text.encodings import Encodings
from hypersar.text.features import KeywordFeatures
from hypersar.text.index import TextIndex
from hypersar.text.vocabulary import Vocabulary
from hypersar.training.epochs import Epochs
from hypersar.util.settings import Settings

logger = logging.getLogger(__name__)
SCORED_PART = {"valid": VALID, "test": TEST}
REFITTED_UP_TO = {"valid": TRAIN, "test": VALID, "none": TEST}
# A catalogue with no log is searched by its text, whatever the model.
SIGNALS_OF_A_CATALOGUE = ("text", "content", "popularity")


def last_fitted_part(settings: Settings) -> int:
    """Return the last of the parts that the final model is fitted on."""
    return REFITTED_UP_TO[settings.eval] if settings.refit else TRAIN


@dataclass
class Fitting:
    """What `select` and `fit` both work from. `epochs` runs and checkpoints their training.

    `index` is the catalogue's, if it is at hand.
    """

    settings: Settings
    dataset: Dataset
    epochs: Epochs
    index: TextIndex | None = None
    embed_seconds: float = field(default=0.0, init=False)
    analyser: Analyser = field(init=False)

    def __post_init__(self) -> None:
        # A bad language or synonyms file is refused before any training.
        self.analyser = Analyser.of(self.settings.text)

    @property
    def model_class(self) -> type[BaseModel]:
        return MODELS[self.settings.model_name]

    @property
    def last_part(self) -> int:
        return last_fitted_part(self.settings)

    def rows(self, part: int) -> Log:
        """Return the rows to learn from, of the parts up to this one."""
        log = self.dataset.up_to(part)
        return log.take(self.dataset.is_trained_on(log))

    def corpus(self, log: Log) -> Corpus:
        settings, own, items, content = self.settings, log, None, None
        if self.model_class.reads_content(settings.model_options):
            own = log.renumbered(items := np.unique(log.item))
            content = content_keywords(self.analyser.readable(own.catalogue))
        vocabulary, features = Vocabulary.from_log(own, settings.text, content or ()), None
        if self.model_class.uses_embedder and len(vocabulary):
            with self.embedding():
                if embedder := build_embedder(settings.emb, log, settings.seed):
                    logger.info("Keyword vectors: %s.", embedder.description)
                    embedder = embedder.on(str(self.epochs.processes.device))
                    features = KeywordFeatures.fit(
                        embedder, vocabulary.names, settings.emb.components
                    )
        return Corpus(
            own, vocabulary, features, content and vocabulary.content_bags(content), items
        )

    def build(self, corpus: Corpus, options: dict[str, Any]) -> Any:
        return self.model_class(
            corpus, replace(self.settings.model_options, **options), self.settings.seed
        )

    @contextmanager
    def embedding(self) -> Iterator[None]:
        """Count the time that passes as the embedder's."""
        start = time.perf_counter()
        yield
        self.embed_seconds += time.perf_counter() - start

    @cached_property
    def shows_seen(self) -> bool:
        """Whether the items that a person has are to stay in their rankings."""
        return not self.dataset.published and people_come_back(self.rows(self.last_part))

    @cached_property
    def signals(self) -> list[str]:
        """The tags that the model, the settings, the data and the embedder ask for."""
        emb, tags = self.settings.emb, [*self.model_class.signals, *self.settings.signals]
        tags += () if len(self.dataset.log) else SIGNALS_OF_A_CATALOGUE
        is_semantic = emb.semantic
        if is_semantic is None and Text.tag in tags and self.model_class.learns:
            # With no rows and no items to learn from, only a pretrained embedder is built.
            pretrained = build_embedder(emb, Log(), self.settings.seed)
            is_semantic = pretrained is not None and pretrained.reads_sentences
        return [*tags, Semantic.tag] if is_semantic else tags

    def text_index(self) -> TextIndex:
        """Only the documents are kept meanwhile, as training needs the memory."""
        return self.index or TextIndex.of(
            self.dataset.log.catalogue, self.analyser, self._documents
        )

    @cached_property
    def _documents(self) -> pa.StructArray:
        return documents_of(self.dataset.log.catalogue, self.analyser)

    @cached_property
    def encodings(self) -> Encodings | None:
        """The encoder sees no rows, and so is one for all parts, and holds nobody's words."""
        if Semantic.tag not in self.signals:
            return None
        with self.embedding():
            settings = self.settings
            readable = self.analyser.readable(self.dataset.log.catalogue)
            encoder = build_embedder(settings.emb, Log(catalogue=readable), settings.seed)
            if encoder is None:
                logger.warning("emb=%s has no vectors for the semantic signal.", settings.emb.label)
                return None
            encoder = encoder.on(str(self.epochs.processes.device))
            return Encodings.of(encoder, self.dataset.log.catalogue, self.analyser)
