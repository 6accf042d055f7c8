"""A fastText subword model, trained on the log's queries or the items' text, as plain arrays."""

import importlib.util
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from hypersar.data.catalogue import Catalogue
from hypersar.data.log import Log
from hypersar.text.embedders.base import Embedder
from hypersar.text.tokenise import keywords, words
from hypersar.util.settings import EmbedderSettings

WIDTH, SHORTEST, LONGEST, BUCKETS = 64, 3, 5, 100_000
MAX_EPOCHS, MAX_WORDS, MAX_ITEMS = 20, 50_000, 100_000
# With fewer of its n-grams known, a word is noise and gets no vector.
MIN_KNOWN_SHARE = 0.4


class Subwords(Embedder):
    """A word's vector is the mean over its known parts: itself and its character n-grams."""

    tag = "subwords"

    def __init__(
        self, parts: list[str], vectors: np.ndarray, library: str, source: str = "training queries"
    ) -> None:
        self.numbers = {part: number for number, part in enumerate(parts)}
        self.vectors, self.library = vectors, library
        self.description = f"fastText trained on the {source} ({library})"

    @classmethod
    def build(cls, settings: EmbedderSettings, log: Log, seed: int) -> Embedder | None:
        most, source = settings.training_words, "training queries" if len(log) else "items' text"
        lines = _searches(log, most, seed) if len(log) else _item_texts(log.catalogue, seed)
        if not (count := sum(map(len, lines))):
            return None
        epochs = int(np.clip(most // count, 1, MAX_EPOCHS))
        # gensim has the same algorithm, and wheels for the Pythons that fasttext-wheel lacks.
        library = "fasttext" if importlib.util.find_spec("fasttext") else "gensim"
        parts = (_train_fasttext if library == "fasttext" else _train_gensim)(lines, epochs)
        return cls(list(parts), np.stack(list(parts.values())), library, source)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Embedder:
        return cls(state["parts"], state["vectors"], state["library"])

    def state(self) -> dict[str, Any]:
        held = {"parts": list(self.numbers), "vectors": self.vectors, "library": self.library}
        return super().state() | held

    def without(self, words: set[str]) -> Embedder:
        others = (part[1:] for part in self.numbers if part[0] == " " and part[1:] not in words)
        needed = {part for word in others for part in (_whole(word), *ngrams(word))}
        parts = [part for part in self.numbers if part in needed]
        return Subwords(parts, self.vectors[[self.numbers[part] for part in parts]], self.library)

    def embed(self, texts: list[str]) -> np.ndarray:
        vectors, of_word = np.zeros((len(texts), WIDTH), np.float32), cache(self._of_word)
        for vector, text in zip(vectors, texts, strict=True):
            for word in (text_words := text.split()):
                vector += of_word(word) / len(text_words)
        return vectors

    def _of_word(self, word: str) -> np.ndarray | float:
        parts = [_whole(word), *ngrams(word)]
        known = [self.numbers[part] for part in parts if part in self.numbers]
        if len(known) < MIN_KNOWN_SHARE * len(parts):
            return 0.0
        return self.vectors[known].sum(axis=0) / len(known)


def ngrams(word: str) -> list[str]:
    """Return a word's character n-grams, in fastText's order."""
    marked = f"<{word}>"
    return [
        marked[start : start + size]
        for start in range(len(marked))
        for size in range(SHORTEST, min(LONGEST, len(marked) - start) + 1)
    ]


def _whole(word: str) -> str:
    # No n-gram has a space.
    return f" {word}"


def _searches(log: Log, most_searches: int, seed: int) -> list[list[str]]:
    """Return, for each item, the words of the searches that led to it."""
    rng = np.random.default_rng(seed)
    query_words = [keywords(words(query), phrases=False) for query in log.queries]
    searches = rng.permutation(np.flatnonzero(log.is_search))[:most_searches]
    by_item: dict[int, list[str]] = {}
    for item, query in zip(log.item[searches].tolist(), log.query[searches].tolist(), strict=True):
        by_item.setdefault(item, []).extend(query_words[query])
    return list(by_item.values())


def _item_texts(catalogue: Catalogue, seed: int) -> list[list[str]]:
    items = np.random.default_rng(seed).permutation(len(catalogue))[:MAX_ITEMS]
    return [words(catalogue.text_of(item)) for item in items.tolist()]


def _train_fasttext(lines: list[list[str]], epochs: int) -> dict[str, np.ndarray]:
    import fasttext

    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder) / "queries.txt"
        text.write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
        # fastText is repeatable only on one thread.
        model = fasttext.train_unsupervised(
            str(text),
            dim=WIDTH,
            minn=SHORTEST,
            maxn=LONGEST,
            bucket=BUCKETS,
            minCount=1,
            epoch=epochs,
            t=1e-3,
            thread=1,
            verbose=0,
        )
    matrix = model.get_input_matrix()
    parts: dict[str, np.ndarray] = {}
    for word in model.get_words()[:MAX_WORDS]:
        if word != "</s>":
            names, rows = model.get_subwords(word)
            parts.update(zip([_whole(word), *names[1:]], matrix[rows], strict=True))
    return parts


def _train_gensim(lines: list[list[str]], epochs: int) -> dict[str, np.ndarray]:
    from gensim.models.fasttext import FastText, ft_hash_bytes

    trained = FastText(
        lines,
        vector_size=WIDTH,
        min_n=SHORTEST,
        max_n=LONGEST,
        bucket=BUCKETS,
        min_count=1,
        epochs=epochs,
        sg=1,
        alpha=0.05,
        workers=1,
    ).wv
    parts = {}
    for number, word in enumerate(trained.index_to_key[:MAX_WORDS]):
        parts[_whole(word)] = trained.vectors_vocab[number]
        for gram in ngrams(word):
            parts[gram] = trained.vectors_ngrams[ft_hash_bytes(gram.encode()) % BUCKETS]
    return parts
