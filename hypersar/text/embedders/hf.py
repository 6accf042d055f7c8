"""Any Hugging Face text model, by name or from a local folder."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hypersar.data.log import Log
from hypersar.text.embedders.base import Embedder
from hypersar.text.embedders.weights import Weights
from hypersar.util.errors import HypersarError
from hypersar.util.settings import EmbedderSettings

# Each is for queries, and then for documents. A sentence model has its own limit of tokens.
BATCH_TEXTS, MAX_TOKENS = (128, 32), (64, 256)
# The E5 models were trained with these before queries and documents, but their files omit them.
UNRECORDED_PREFIXES = {
    f"intfloat/{pattern.format(size)}": ("query: ", "passage: ")
    for pattern in ("e5-{}", "e5-{}-v2", "e5-{}-unsupervised", "multilingual-e5-{}")
    for size in ("small", "base", "large")
}
PROMPTS_FILE = "config_sentence_transformers.json"
# The names that this file may give to the prompt for queries, and to that for documents.
PROMPT_NAMES = ("query",), ("document", "passage", "corpus")
# A tokeniser keeps its padding as state, so a server's threads must take turns.
_one_at_a_time = threading.Lock()


@dataclass(eq=False)
class Encoder(Embedder):
    """Embeds text with a transformer. With `pooling="own"`, sentence-transformers runs it.

    The prefixes and the `dtype` that the weights are loaded in are fixed at the fit and saved, so
    that later texts are encoded as the stored vectors were. A prefix of None is left to
    sentence-transformers, and the dtype "auto" is the checkpoint's. `documents` are many and long,
    and so are read in bfloat16 where the device has it.
    """

    tag = "hf"
    weights: Weights
    pooling: str
    layers: str
    query_prefix: str | None = None
    document_prefix: str | None = None
    documents: bool = False
    dtype: str = "float32"
    device: str = "cpu"

    def __post_init__(self) -> None:
        self.reads_sentences = self.pooling == "own"
        pooled = f"{self.pooling} pooling of {self.layers} layers"
        how = "with its own pooling" if self.reads_sentences else pooled
        self.description = f"{self.weights.name}, {how}"

    @classmethod
    def build(cls, settings: EmbedderSettings, log: Log, seed: int) -> Embedder:
        if settings.name is None:
            raise HypersarError("emb=hf needs emb.name: a Hugging Face model or a local folder.")
        folder = Path(settings.name).expanduser()
        name = str(folder.resolve()) if folder.is_dir() else settings.name
        weights = Weights(name, folder.is_dir()).pinned("config.json")
        pooling, query, document = settings.pooling, settings.query_prefix, settings.document_prefix
        if pooling == "auto":
            pooling = "own" if weights.has("modules.json") else "mean"
        if pooling == "own":
            own = UNRECORDED_PREFIXES.get(name.lower()) or _recorded_prefixes(weights)
            query = own[0] if query is None else query
            document = own[1] if document is None else document
        return cls(weights, pooling, settings.layers, query, document)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Embedder:
        is_local = state.get("is_local", Path(state["name"]).is_absolute())
        weights = Weights(state["name"], is_local, state.get("revision")).verified()
        prefixes = state.get("query_prefix"), state.get("document_prefix")
        documents, dtype = state.get("documents", False), state.get("dtype", "auto")
        return cls(weights, state["pooling"], state["layers"], *prefixes, documents, dtype)

    def state(self) -> dict[str, Any]:
        names = ("pooling", "layers", "query_prefix", "document_prefix", "documents", "dtype")
        return super().state() | vars(self.weights) | {name: getattr(self, name) for name in names}

    def identity(self) -> str:
        return repr(self.state() | vars(self.weights.pinned("config.json")))

    def on(self, device: str) -> Embedder:
        return replace(self, device=device)

    def for_documents(self) -> Embedder:
        return replace(self, documents=True)

    def embed(self, texts: list[str]) -> np.ndarray:
        prefix = self.document_prefix if self.documents else self.query_prefix
        with _one_at_a_time:
            if not self.reads_sentences:
                return self._pooled([(prefix or "") + text for text in texts])
            model = self._sentence_model
            encode = model.encode_document if self.documents else model.encode_query
            size = BATCH_TEXTS[self.documents]
            vectors = encode(texts, prompt=prefix, batch_size=size, show_progress_bar=False)
            return vectors.astype(np.float32)

    def _pooled(self, texts: list[str]) -> np.ndarray:
        import torch

        tokeniser, model = self._parts
        size, longest = BATCH_TEXTS[self.documents], MAX_TOKENS[self.documents]
        longest = min(longest, tokeniser.model_max_length)
        # Texts of like length waste the least on padding.
        tokens = tokeniser(texts, truncation=True, max_length=longest)["input_ids"]
        order = np.argsort([len(ids) for ids in tokens], kind="stable")
        batches = []
        for start in range(0, len(texts), size):
            batch = tokeniser(
                [texts[place] for place in order[start : start + size]],
                padding=True,
                truncation=True,
                max_length=longest,
                return_tensors="pt",
            ).to(model.device)
            with torch.inference_mode():
                hidden = model(**batch, output_hidden_states=True).hidden_states
            states = hidden[-1].float()
            if self.layers == "all":
                # The lower layers say the most about a word that has no context.
                states = (hidden[0] + sum(one.float() for one in hidden) / len(hidden)) / 2
            mask = batch["attention_mask"].unsqueeze(2)
            pooled = states[:, 0] if self.pooling == "cls" else (states * mask).sum(1) / mask.sum(1)
            batches.append(pooled.cpu().numpy())
        return np.concatenate(batches)[np.argsort(order)]

    @cached_property
    def _sentence_model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        options = {"device": self.device, "model_kwargs": {"dtype": self.dtype}}
        return self._at_precision(self._load(SentenceTransformer, **options))

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        from transformers import AutoModel, AutoTokenizer

        model = self._load(AutoModel.from_pretrained, dtype=self.dtype)
        if model.main_input_name != "input_ids" or hasattr(model.config, "vision_config"):
            raise HypersarError(f"{self.weights.name} is no plain text model. Choose one that is.")
        tokeniser = self._load(AutoTokenizer.from_pretrained, padding_side="right")
        # Padding is masked, so any token serves a model that has none, such as GPT-2.
        tokeniser.pad_token = tokeniser.pad_token or tokeniser.eos_token
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        return tokeniser, self._at_precision(encoder.to(self.device).eval())

    def _at_precision(self, model: Any) -> Any:
        from hypersar.util.precision import product_dtype

        return model.to(product_dtype("auto", model.device)) if self.documents else model

    def _load(self, load: Callable[..., Any], **options: Any) -> Any:
        weights = self.weights
        name = str(weights.path()) if weights.is_local else weights.name
        if not weights.is_local:
            # Without a network, each cached file would cost its own round of retries.
            offline = weights.hub_error("config.json") is not None
            options |= {"revision": weights.revision, "local_files_only": offline}
        try:
            with _quiet():
                return load(name, **options)
        except Exception as error:  # Damaged weights raise errors of many kinds.
            raise HypersarError(f"Could not load the encoder {name}: {error}") from error


def _recorded_prefixes(weights: Weights) -> tuple[str | None, ...]:
    """Return the prompts that a sentence model's files give for queries and for documents.

    sentence-transformers adds empty prompts called "query" and "document" to every model, and
    prefers them to a "passage", "corpus" or default prompt. So the choice is made here.
    """
    if not weights.has(PROMPTS_FILE):
        return None, None
    path = weights.path() / PROMPTS_FILE if weights.is_local else weights.download(PROMPTS_FILE)
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise HypersarError(f"Could not load the encoder: {path} is damaged ({error}).") from error
    prompts = config.get("prompts") or {}
    found = tuple(next(filter(None, map(prompts.get, names)), None) for names in PROMPT_NAMES)
    return found if any(found) else (prompts.get(config.get("default_prompt_name")),) * 2


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the report of unused pre-training heads, which reads like a fault."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
