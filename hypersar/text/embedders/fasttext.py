"""Pretrained fastText vectors: a `.bin` model, or `.vec` text that may be gzipped."""

import gzip
import importlib.util
import struct
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hypersar.data.log import Log
from hypersar.text.embedders import subwords
from hypersar.text.embedders.base import Embedder, file_identity
from hypersar.text.tokenise import normalise
from hypersar.util.errors import HypersarError
from hypersar.util.settings import EmbedderSettings

BIN_MAGIC = struct.pack("<i", 793712314)
Lookup = Callable[[str], np.ndarray]


class Pretrained(Embedder):
    """Vectors from `path`, or from the `model.bin` of the Hugging Face repository `name`."""

    def __init__(self, path: str | None, name: str | None) -> None:
        self.path, self.name = path and str(Path(path).resolve()), name
        self.description = f"pretrained fastText from {self.path or name}"

    def identity(self) -> str:
        return file_identity(self._file()) if self.path else self.description

    def state(self) -> dict[str, Any]:
        return {"loader": "fasttext", "path": self.path, "name": self.name}

    def embed(self, texts: list[str]) -> np.ndarray:
        return np.stack([np.mean([*map(self._lookup, text.split())], axis=0) for text in texts])

    def _file(self) -> Path:
        if self.path is not None:
            if not Path(self.path).is_file():
                raise HypersarError(f"There is no fastText file at {self.path}.")
            return Path(self.path)
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(str(self.name), "model.bin"))
        except Exception as error:  # The hub's errors share no narrower base.
            raise HypersarError(
                f"Could not download model.bin of {self.name}: {error}\n"
                "Fetch it yourself and give emb=fasttext emb.path=FILE."
            ) from error

    @cached_property
    def _lookup(self) -> Lookup:
        file = self._file()
        try:
            is_text = file.name.lower().endswith((".vec", ".vec.gz"))
            return _read_vec(file) if is_text else _read_bin(file)
        except (OSError, ValueError, EOFError) as error:
            raise HypersarError(
                f"{file} is not a fastText .bin model or a .vec or .vec.gz text file: {error}"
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
    with (gzip.open if file.suffix.lower() == ".gz" else open)(
        file, "rt", encoding="utf-8-sig"
    ) as lines:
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


def build(settings: EmbedderSettings, log: Log, seed: int) -> Embedder:
    if settings.path is None and settings.name is None:
        return subwords.build(settings, log, seed)
    return Pretrained(settings.path, settings.name)


def restore(state: dict[str, Any]) -> Embedder:
    return Pretrained(state["path"], state["name"])
