"""Any Hugging Face encoder, by name or from a local folder."""

import threading
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hypersar.data.log import Log
from hypersar.text.embedders.base import Embedder, file_identity
from hypersar.util.errors import HypersarError
from hypersar.util.settings import EmbedderSettings

BATCH_TEXTS, MAX_TOKENS = 128, 64
# A tokeniser keeps its padding as state, so a server's threads must take turns.
_one_at_a_time = threading.Lock()


class Encoder(Embedder):
    def __init__(self, name: str, pooling: str, layers: str) -> None:
        self.is_folder = Path(name).is_dir()
        self.name, self.pooling = str(Path(name).resolve()) if self.is_folder else name, pooling
        self.layers = layers
        self.description = f"{self.name}, {pooling} pooling of {layers} layers"

    def identity(self) -> str:
        return self.description + (file_identity(Path(self.name)) if self.is_folder else "")

    def state(self) -> dict[str, Any]:
        return {"loader": "hf", "name": self.name, "pooling": self.pooling, "layers": self.layers}

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        import transformers

        # The report of unused pre-training heads would read like a fault.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            tokeniser = transformers.AutoTokenizer.from_pretrained(self.name)
            return tokeniser, transformers.AutoModel.from_pretrained(self.name).eval()
        except (OSError, ValueError) as error:
            raise HypersarError(f"Could not load the encoder {self.name}: {error}") from error

    def has_word(self, word: str) -> bool:
        with _one_at_a_time:
            tokeniser = self._parts[0]
            tokens = tokeniser.tokenize(word)
        return len(tokens) == 1 and tokens != [tokeniser.unk_token]

    def embed(self, texts: list[str]) -> np.ndarray:
        with _one_at_a_time:
            return self._embed(texts)

    def _embed(self, texts: list[str]) -> np.ndarray:
        import torch

        tokeniser, model = self._parts
        vectors = np.empty((len(texts), model.config.hidden_size), np.float32)
        # Texts of like length waste the least on padding.
        tokens = tokeniser(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        order = np.argsort([len(ids) for ids in tokens], kind="stable")
        for start in range(0, len(texts), BATCH_TEXTS):
            chosen = order[start : start + BATCH_TEXTS]
            batch = tokeniser(
                [texts[place] for place in chosen],
                padding=True,
                truncation=True,
                max_length=MAX_TOKENS,
                return_tensors="pt",
            )
            with torch.inference_mode():
                hidden = model(**batch, output_hidden_states=True).hidden_states
            states = hidden[-1].float()
            if self.layers == "all":
                # The lower layers say the most about a word that has no context.
                states = (hidden[0].float() + sum(hidden) / len(hidden)) / 2
            mask = batch["attention_mask"].unsqueeze(2)
            pooled = states[:, 0] if self.pooling == "cls" else (states * mask).sum(1) / mask.sum(1)
            vectors[chosen] = pooled.numpy()
        return vectors


def build(settings: EmbedderSettings, log: Log, seed: int) -> Embedder:
    if settings.name is None:
        raise HypersarError("emb=hf needs emb.name: a Hugging Face model or a local folder.")
    return Encoder(settings.name, settings.pooling, settings.layers)


def restore(state: dict[str, Any]) -> Embedder:
    return Encoder(state["name"], state["pooling"], state["layers"])
