"""Pretrained fastText vectors: a `.bin` model, or `.vec` text that may be compressed."""

import importlib.util
import struct
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hypersar.data.log import Log
from hypersar.text.embedders.base import Embedder
from hypersar.text.embedders.subwords import Subwords
from hypersar.text.embedders.weights import Weights
from hypersar.text.tokenise import normalise
from hypersar.util.errors import HypersarError
from hypersar.util.files import UNREADABLE, compression_of, format_of, open_file
from hypersar.util.settings import EmbedderSettings

BIN_MAGIC = struct.pack("<i", 793712314)
HUB_FILE = "model.bin"
Lookup = Callable[[str], np.ndarray]


class Pretrained(Embedder):
    """Vectors from a file, or from the `model.bin` of a Hugging Face repository."""

    tag = "fasttext"

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.description = f"pretrained fastText from {weights.name}"

    @classmethod
    def build(cls, settings: EmbedderSettings, log: Log, seed: int) -> Embedder | None:
        if settings.path is not None:
            if not Path(settings.path).is_file():
                raise HypersarError(f"There is no fastText file at {settings.path}.")
            return cls(Weights(str(Path(settings.path).resolve()), True).pinned(HUB_FILE))
        if settings.name is not None:
            return cls(Weights(settings.name, False).pinned(HUB_FILE))
        return Subwords.build(settings, log, seed)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Embedder:
        path = state["path"]
        return cls(Weights(path or state["name"], bool(path), state.get("revision")).verified())

    def state(self) -> dict[str, Any]:
        weights = self.weights
        place = {"path": None, "name": None, "path" if weights.is_local else "name": weights.name}
        return super().state() | place | {"revision": weights.revision}

    def identity(self) -> str:
        return f"{self.tag} {self.weights.pinned(HUB_FILE).revision}"

    def embed(self, texts: list[str]) -> np.ndarray:
        return np.stack([np.mean([*map(self._lookup, text.split())], axis=0) for text in texts])

    @cached_property
    def _lookup(self) -> Lookup:
        file = self.weights.path() if self.weights.is_local else self.weights.download(HUB_FILE)
        is_text = format_of(file) == ".vec"
        if compression_of(file) and not is_text:
            raise HypersarError(
                f"{file} is compressed, and only .vec text is read that way. Unpack it, and give "
                "emb.path the .bin or .vec file."
            )
        try:
            return _read_vec(file) if is_text else _read_bin(file)
        except NotImplementedError as error:
            raise HypersarError(
                f"gensim, which stands in for fastText on this Python, cannot read {file}: "
                f"{error}. Give emb.path the model's .vec file."
            ) from error
        except UNREADABLE as error:
            raise HypersarError(
                f"{file} is not a fastText .bin model or a .vec text file: {error}"
            ) from error


def _read_bin(file: Path) -> Lookup:
    with file.open("rb") as opened:
        if opened.read(len(BIN_MAGIC)) != BIN_MAGIC:
            raise ValueError("it does not start as a .bin model does")
    # fastText loops for ever on a dictionary that is cut short, and reads zeros past the end.
    _check_length(file)
    if importlib.util.find_spec("fasttext") is None:
        from gensim.models.fasttext import load_facebook_vectors

        return load_facebook_vectors(str(file)).get_vector
    from fasttext.FastText import _FastText

    return _FastText(model_path=str(file)).get_word_vector


def _check_length(file: Path) -> None:
    with file.open("rb") as opened:
        header = opened.read(92).ljust(92, b"\0")
    (width,), (buckets,) = struct.unpack_from("<i", header, 8), struct.unpack_from("<i", header, 40)
    (words,) = struct.unpack_from("<i", header, 68)
    if file.stat().st_size <= max(92, 4 * width * (words + buckets)):
        raise ValueError("it is cut short or quantised")


def _read_vec(file: Path) -> Lookup:
    vectors: dict[str, np.ndarray] = {}
    with open_file(file, "rt", encoding="utf-8-sig") as lines:
        header = next(lines, "").split()
        if len(header) != 2 or not all(number.isdigit() for number in header):
            raise ValueError("its first line must give the number of words and their width")
        count, width = map(int, header)
        for line in filter(str.strip, lines):
            word, *numbers = line.rstrip().rsplit(" ", width)
            if len(numbers) != width:
                raise ValueError(f"{word!r} has {len(numbers)} numbers, not {width}")
            # Files list commoner spellings first.
            vectors.setdefault(normalise(word), np.array(numbers, np.float32))
            count -= 1
    if count > 0:
        raise ValueError(f"it is cut short by {count} words")
    return lambda word: vectors.get(word, np.zeros(width, np.float32))
