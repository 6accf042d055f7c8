"""What an embedder is."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hypersar.data.log import Log
from hypersar.text.embedders.cache import cached_vectors
from hypersar.util.registry import Registry
from hypersar.util.settings import EmbedderSettings

EMBEDDERS: "Registry[type[Embedder]]" = Registry("embedder", "hypersar.text.embedders")
MOST_REMEMBERED = 50_000


class Embedder(ABC):
    """A subclass that declares a `tag` can be chosen with `emb.loader=<tag>`.

    One that `reads_sentences` was trained to compare a query with a document. It is given text as
    it was written, and turns on the `semantic` signal. Any other gets case-folded words.
    """

    tag: ClassVar[str]
    description: str
    reads_sentences: bool = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "tag" in vars(cls):
            EMBEDDERS[cls.tag] = cls

    @classmethod
    @abstractmethod
    def build(cls, settings: EmbedderSettings, log: Log, seed: int) -> "Embedder | None":
        """Return the embedder for these training rows, or None if it can learn nothing.

        The one for the `semantic` signal gets a log that has a catalogue and no rows.
        """

    @classmethod
    @abstractmethod
    def restore(cls, state: dict[str, Any]) -> "Embedder":
        """Return the embedder that gave this `state`."""

    @abstractmethod
    def embed(self, texts: list[str]) -> np.ndarray:
        """Return [texts, width] float32 vectors, with zeros for a text it knows nothing of."""

    def state(self) -> dict[str, Any]:
        """Subclasses add what `restore` needs: arrays, lists of text, or what JSON holds."""
        return {"tag": self.tag}

    def __reduce__(self) -> tuple[Any, ...]:
        # Loaded weights stay behind, and are read again where they are needed.
        return type(self).restore, (self.state(),)

    def on(self, device: str) -> "Embedder":
        """Return the embedder for a fit on this torch device. A restored one runs on the CPU."""
        return self

    def for_documents(self) -> "Embedder":
        """Return the embedder for items' text, which some models treat apart from queries."""
        return self

    def without(self, words: set[str]) -> "Embedder":
        """Return an embedder that holds no trace of these words of the log."""
        return self

    def identity(self) -> str | None:
        """Return a text that changes whenever the vectors would, or None not to cache them."""
        return None

    def cached(self, texts: list[str]) -> np.ndarray:
        """As `embed`, but each text is embedded once across runs."""
        if not len(texts):
            return np.zeros((0, 0), np.float32)
        if (identity := self.identity()) is None:
            return self.embed(texts)
        return cached_vectors(identity, texts, self.embed)

    def remembered(self, texts: Collection[str], on_disk: bool = False) -> dict[str, np.ndarray]:
        """Return the vectors of people's queries. The latest are kept in memory."""
        held = self._latest
        found = {text: vector for text in texts if (vector := held.get(text)) is not None}
        if missing := sorted(set(texts) - found.keys()):
            vectors = self.cached(missing) if on_disk else self.embed(missing)
            found.update(zip(missing, vectors, strict=True))
            if len(held) > MOST_REMEMBERED:
                held.clear()
            held.update(found)
        return found

    @cached_property
    def _latest(self) -> dict[str, np.ndarray]:
        return {}
