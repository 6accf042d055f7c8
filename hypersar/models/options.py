"""HyperSaR's options, and those of them that valid chooses."""

from dataclasses import dataclass
from typing import Any

from hypersar.data.log import Log
from hypersar.data.timeline import Timeline
from hypersar.models.trainable import EmbeddingOptions
from hypersar.util.settings import require, require_positive, require_share

REC_TEMPERATURES = (0.2, 0.1)
WHITENINGS = (0.0, 0.1, 0.2, 0.3)
# Order can be learnt only if this share of the rows follow another of their person's.
FOLLOWING_SHARE = 0.2


@dataclass
class Options(EmbeddingOptions):
    """docs/configuration.md explains each."""

    layers: int
    input_weight: float
    edge_dropout: float
    query_layer: str
    pooling: float
    keyword_doubt: float
    ql_weight: float
    ql_rows: int | None
    l2: float
    negatives: int
    group_size: int
    negative_power: float
    pair_power: float
    rec_weight: float
    gates: bool
    user_dropout: float
    residual_dropout: float
    cosine: bool
    rec_temperature: float | None
    search_temperature: float
    prior: float
    prior_boost: float
    whitening: float | None
    memory: bool
    content: bool
    item_dropout: float
    order: bool | None
    window: int
    hidden: int
    history_dropout: float
    precision: str

    def __post_init__(self) -> None:
        super().__post_init__()
        temperatures = ("rec_temperature", "search_temperature")
        require_positive("model", self, "negatives", "group_size", "rec_weight", *temperatures)
        require_positive("model", self, "ql_rows", "window", "hidden")
        require_share("model", self, "edge_dropout", "user_dropout", "residual_dropout")
        require_share("model", self, "item_dropout", "history_dropout")
        require(self.layers >= 0, "model.layers must not be negative")
        require(self.keyword_doubt >= 0, "model.keyword_doubt must not be negative")
        require(self.query_layer in ("input", "final"), "model.query_layer must be input or final")
        require(
            self.precision in ("auto", "float32", "bfloat16"),
            "model.precision must be auto, float32 or bfloat16",
        )
        needing = self.memory, self.prior, self.prior_boost, self.whitening, self.order
        require(
            self.cosine or not any(needing),
            "model.memory, .prior, .prior_boost, .whitening and .order need model.cosine=true",
        )

    def trials(self, log: Log) -> list[dict[str, Any]]:
        has_order = (Timeline.of(log).basket > 0).sum() >= FOLLOWING_SHARE * len(log)
        require(log.is_timed or not self.order, "model.order=true needs a log with times")
        may_order = self.order is None and self.cosine and has_order
        orders = [True, False] if may_order else [bool(self.order)]
        soft, sharp = (self.rec_temperature,) * 2 if self.rec_temperature else REC_TEMPERATURES
        pairs = [(order, sharp if order else soft) for order in orders]
        if not (any(orders) or log.is_search.mean() > 1 - FOLLOWING_SHARE):
            pairs.append((False, sharp))
        names = ("order", "rec_temperature")
        return [
            {
                name: value
                for name, value in zip(names, pair, strict=True)
                if getattr(self, name) is None
            }
            for pair in dict.fromkeys(pairs)
        ]
