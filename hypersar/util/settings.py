"""Typed settings. `conf/` gives those with no default here, and docs/configuration.md explains."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any

from hypersar.util.errors import HypersarError

# How databases and Google Analytics export a blank cell.
NULLS = ("NULL", "\\N", "(not set)", "(not provided)")


def require(holds: bool, rule: str) -> None:
    if not holds:
        raise HypersarError(f"Bad setting: {rule}.")


def require_positive(group: str, settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        require(value is None or value > 0, f"{group}.{name} must be above 0, not {value}")


def require_share(group: str, settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        require(0 <= value < 1, f"{group}.{name} must be at least 0 and under 1, not {value}")


@dataclass
class ColumnNames:
    user: str = "user"
    item: str = "item"
    query: str | None = "query"
    time: str | None = "time"
    rating: str | None = "rating"
    text: str | None = "text"
    title: str | None = "title"
    description: str | None = "description"
    weight: str | None = "weight"
    split: str | None = "split"
    event: str | None = "event"
    session: str | None = "session"

    def of(self, roles: tuple[str, ...]) -> dict[str, str | None]:
        """Map roles to columns. A column given to one role is no other's by default."""
        names = {role: getattr(self, role) for role in roles}
        taken = {name.casefold() for role, name in names.items() if name not in (role, None)}
        return {role: None if name == role in taken else name for role, name in names.items()}

    def renamed(self, roles: tuple[str, ...]) -> list[str]:
        return [role for role in roles if getattr(self, role) not in (role, None)]


@dataclass
class ItemColumnNames:
    item: str | None = None


@dataclass
class FileFormat:
    """What a file does not say of itself. `header` names the columns of one that has none.

    One that is `open_ended` is whole though its last line has no line break.
    """

    encoding: str = "utf-8"
    separator: str | None = None
    header: list[str] | None = None
    sheet: str | None = None
    decimal: str | None = None
    open_ended: bool = False

    def __post_init__(self) -> None:
        require(self.decimal in (None, "point", "comma"), "a decimal mark is point or comma")
        # A shell passes a typed tab on as two characters.
        self.separator = self.separator and self.separator.replace("\\t", "\t")
        try:
            "".encode(self.encoding)
        except LookupError:
            require(False, f"there is no encoding {self.encoding!r}")


@dataclass
class DataSettings:
    name: str = "table"
    loader: str = "table"
    seed: int = 0
    path: str | None = None
    items: str | None = None
    users: int | None = None
    min_rating: float | None = None
    target: list[str] | None = None
    negative: list[str] | None = None
    neutral: list[str] | None = field(default_factory=list)
    time_format: str | None = None
    split: str = "auto"
    anonymous: bool = True
    exact_ids: bool = False
    every_row: bool = False
    bursts: bool = False
    forgotten: str | None = None
    lists: list[str] | None = None
    shop: bool = True
    columns: ColumnNames = field(default_factory=ColumnNames)
    item_columns: ItemColumnNames = field(default_factory=ItemColumnNames)
    format: FileFormat = field(default_factory=FileFormat)
    item_format: FileFormat = field(default_factory=FileFormat)
    nulls: list[str] = field(default_factory=lambda: list(NULLS))

    def __post_init__(self) -> None:
        require(self.seed >= 0, "data.seed must not be negative")
        require_positive("data", self, "users")

    def refuse_others(self, used: Collection[str]) -> None:
        """Refuse options that are set but not `used`. A group's name stands for all its keys."""
        used = {"name", "loader", "seed", "split", "every_row", "bursts", "forgotten", *used}
        for key in _changed(self, DataSettings()):
            if not {key, key.partition(".")[0]} & used:
                own = " To read a file of your own, add data=table." if key == "path" else ""
                raise HypersarError(
                    f"data={self.name} does not use data.{key}.{own} It takes: "
                    f"{', '.join(f'data.{name}' for name in sorted(used - {'name', 'loader'}))}."
                )

    def required_path(self) -> Path:
        if self.path is None:
            raise HypersarError(f"data={self.name} needs data.path=... to say where the data is.")
        return Path(self.path)


def _changed(settings: object, usual: object) -> Iterator[str]:
    for name, value in vars(settings).items():
        if is_dataclass(value):
            yield from (f"{name}.{key}" for key in _changed(value, getattr(usual, name)))
        elif value != getattr(usual, name):
            yield name


@dataclass
class TextSettings:
    max_keywords: int
    min_count: int
    phrases: bool
    correct_spelling: bool
    embed_unseen: bool
    language: str = "en"
    synonyms: str | None = None
    html: bool = True

    def __post_init__(self) -> None:
        require_positive("text", self, "max_keywords", "min_count")


@dataclass
class KeyphraseSettings:
    count: int = 235
    min_pmi: float = 2.0
    path: str | None = None

    def __post_init__(self) -> None:
        require_positive("keyphrases", self, "count")


@dataclass
class EmbedderSettings:
    label: str
    loader: str | None = None
    name: str | None = None
    path: str | None = None
    pooling: str = "auto"
    layers: str = "all"
    query_prefix: str | None = None
    document_prefix: str | None = None
    semantic: bool | None = None
    components: int = 128
    training_words: int = 400_000

    def __post_init__(self) -> None:
        require(self.pooling in ("auto", "mean", "cls"), "emb.pooling must be auto, mean or cls")
        require(self.layers in ("all", "last"), "emb.layers must be all or last")
        require_positive("emb", self, "components", "training_words")


@dataclass
class TrainSettings:
    lr: float
    weight_decay: float
    batch_size: int | None
    average_epochs: float
    # These say when to stop, and what a null `batch_size` is.
    epochs: int | None = None
    max_epochs: int = 1
    check_every: int = 1
    patience: int = 1
    steps_per_epoch: int = 1
    # Whether, with `epochs` given, valid still chooses the open options and trains the reranker.
    select: bool = True

    def __post_init__(self) -> None:
        counts = ("epochs", "max_epochs", "check_every", "patience", "batch_size")
        require_positive("train", self, "lr", "steps_per_epoch", *counts)
        require(self.weight_decay >= 0, "train.weight_decay must not be negative")
        require(self.average_epochs >= 0, "train.average_epochs must not be negative")


@dataclass
class Settings:
    """All of a job's settings.

    `model_options` is of the `options_type` of the model whose tag is `model_name`. `blend` says
    whether to train a reranker. A catalogue of more than `exact_up_to` items is indexed.
    """

    data: DataSettings
    text: TextSettings
    keyphrases: KeyphraseSettings
    emb: EmbedderSettings
    train: TrainSettings
    model_name: str
    model_options: Any
    recipe_name: str
    signals: list[str]
    blend: bool
    exact_up_to: int | None
    refit: bool
    eval: str
    seed: int
    device: str
    track: str | None

    def __post_init__(self) -> None:
        require(self.eval in ("test", "valid", "none"), "eval must be test, valid or none")
        require(self.device in ("auto", "cpu", "cuda"), "device must be auto, cpu or cuda")
        require(self.track in (None, "tensorboard"), "track must be tensorboard or null")
        require(self.seed >= 0, "seed must not be negative")
