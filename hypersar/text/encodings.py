"""Each item's title and description as one vector, for search by meaning."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hypersar.data.catalogue import Catalogue
from hypersar.text.analyser import Analyser
from hypersar.text.embedders import Embedder
from hypersar.text.tokenise import phrase
from hypersar.util.products import products, products_at
from hypersar.util.vectors import normalised

logger = logging.getLogger(__name__)
GREATEST_LEVEL = 127


@dataclass(frozen=True)
class Encodings:
    """An item's unit vector is `centre` + its scale × its levels: a byte for each dimension.

    centre: [width] the items' first mean. Encoders put all texts in a narrow cone around it.
    levels: [items, width] int8. scales: [items], and 0 for an item that has no text.
    """

    encoder: Embedder
    centre: np.ndarray
    levels: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, encoder: Embedder, catalogue: Catalogue, analyser: Analyser) -> "Encodings":
        """They have no width while no item has text."""
        vectors = _encoded(encoder, _documents(catalogue, analyser))
        count = np.count_nonzero(vectors.any(axis=1))
        # One more in the count keeps a lone item apart from the centre.
        centre = vectors.sum(axis=0) / np.float32(count + 1)
        return cls(encoder, centre, *_quantised(vectors, centre))

    def updated(
        self, old: Catalogue, new: Catalogue, changed: np.ndarray, analyser: Analyser
    ) -> "Encodings":
        """Encode those of the `changed` items whose text is new."""
        if not len(changed):
            return self
        if not len(self.centre):
            return Encodings.of(self.encoder, new, analyser)
        texts, earlier = _documents(new.take(changed), analyser), np.full(len(changed), "", object)
        earlier[changed < len(old)] = _documents(old.take(changed[changed < len(old)]), analyser)
        items, texts = changed[texts != earlier], texts[texts != earlier]
        levels = np.pad(self.levels, ((0, len(new) - len(old)), (0, 0)))
        scales = np.pad(self.scales, (0, len(new) - len(old)))
        vectors = _encoded(self.encoder, texts, len(self.centre))
        levels[items], scales[items] = _quantised(vectors, self.centre)
        return replace(self, levels=levels, scales=scales)

    def cosines(self, queries: np.ndarray, items: np.ndarray | None = None) -> np.ndarray:
        """Return B queries' cosines with their [B, C] items or all, less that with the centre."""
        return self._products(queries, items, self.scales)

    def directions(self, items: np.ndarray) -> np.ndarray:
        """Return unit vectors from the centre to some items. Items are compared by these."""
        return self.levels[items] * self._inverse_lengths[items, None]

    def likeness(self, directions: np.ndarray, items: np.ndarray | None = None) -> np.ndarray:
        """Return B vectors' products with the directions of their [B, C] items, or of all."""
        return self._products(directions, items, self._inverse_lengths)

    def _products(
        self, vectors: np.ndarray, items: np.ndarray | None, scales: np.ndarray
    ) -> np.ndarray:
        if items is None:
            return products(vectors, self.levels) * scales
        return products_at(vectors, self.levels, items) * scales[items]

    @cached_property
    def _inverse_lengths(self) -> np.ndarray:
        squares = np.einsum("ij,ij->i", self.levels, self.levels, dtype=np.float32)
        return 1 / np.sqrt(squares.clip(1))


def for_encoder(encoder: Embedder, text: str) -> str:
    """Return a query or a document as this encoder reads them."""
    return text if encoder.reads_sentences else phrase(text)


def _documents(catalogue: Catalogue, analyser: Analyser) -> np.ndarray:
    readable = analyser.readable(catalogue)
    parts = zip(readable.titles, readable.texts("description"), strict=True)
    return np.array([" ".join(own).strip() for own in parts], object)


def _encoded(encoder: Embedder, texts: np.ndarray, width: int = 0) -> np.ndarray:
    """Return a unit vector for each text, and zeros for an empty one."""
    if not len(present := np.flatnonzero(texts != "")):
        return np.zeros((len(texts), width), np.float32)
    logger.info("Encoding the text of %d items: %s.", len(present), encoder.description)
    found = encoder.for_documents().cached([for_encoder(encoder, text) for text in texts[present]])
    vectors = np.zeros((len(texts), found.shape[1]), np.float32)
    vectors[present] = normalised(found)
    return vectors


def _quantised(vectors: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centred = (vectors - centre) * vectors.any(axis=1, keepdims=True)
    scales = np.abs(centred).max(axis=1, initial=0) / np.float32(GREATEST_LEVEL)
    return np.rint(centred / scales.clip(1e-30)[:, None]).astype(np.int8), scales
