"""Where Hydra's config becomes typed settings."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from hypersar.models.base import MODELS
from hypersar.text.embedders import EMBEDDERS
from hypersar.util.errors import HypersarError
from hypersar.util.files import CONF
from hypersar.util.registry import import_plugins
from hypersar.util.settings import (
    DataSettings,
    EmbedderSettings,
    KeyphraseSettings,
    Settings,
    TextSettings,
)

GROUPS = ("data", "emb", "model", "recipe")
RUN_KEYS = ("out", "resume")
# A model's tag is `model.name`, unless the model has an option of that name.
SPARE_TAG_KEY = "_name_"
PATH_KEYS = (
    "data.path",
    "data.items",
    "data.forgotten",
    "emb.path",
    "keyphrases.path",
    "text.synonyms",
)


def register_configs() -> None:
    """Give Hydra the typed defaults, and each model and embedder from another package."""
    import_plugins()
    store = ConfigStore.instance()
    defaults = {
        "data": asdict(DataSettings()),
        "emb": asdict(EmbedderSettings(label="")),
        "keyphrases": asdict(KeyphraseSettings()),
        "text": {
            one.name: one.default for one in fields(TextSettings) if one.default is not MISSING
        },
    }
    # Only the data sets that take these have them.
    del defaults["data"]["users"], defaults["data"]["shop"]
    store.store("typed_defaults", defaults)
    for tag, kind in MODELS.known.items():
        if not (CONF / "model" / f"{tag}.yaml").exists():
            options: Any = OmegaConf.to_container(OmegaConf.structured(kind.options_type))
            model = {SPARE_TAG_KEY if "name" in options else "name": tag, **options}
            # At the top level, Hydra would take an option called `defaults` for its own list.
            store.store(tag, {"model": model}, group="model", package="_global_")
    for tag, embedder in EMBEDDERS.known.items():
        if not embedder.__module__.startswith("hypersar."):
            store.store(tag, {"label": tag, "loader": tag}, group="emb")


def compose_config(overrides: Sequence[str], values: Mapping[str, Any] | None = None) -> DictConfig:
    """Compose `conf/` without Hydra's `main`. `values` bypass the override grammar."""
    register_configs()
    # The caller may be a Hydra application itself.
    outer, hydra = GlobalHydra.instance(), GlobalHydra.instance().hydra
    outer.clear()
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            config = compose("config", list(overrides))
        for key, value in (values or {}).items():
            OmegaConf.update(config, key, str(value) if isinstance(value, Path) else value)
    except (HydraException, OmegaConfBaseException) as error:
        raise HypersarError(f"Bad setting: {str(error).split('Config search path')[0]}") from error
    finally:
        GlobalHydra.instance().hydra = hydra
    return config


def resolve(config: DictConfig) -> dict[str, Any]:
    """Return plain values that mean the same from any working folder."""
    try:
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise HypersarError(f"Bad setting: {error}") from error
    for group, name in (key.split(".") for key in PATH_KEYS):
        if values[group][name] is not None:
            values[group][name] = str(Path(str(values[group][name])).expanduser().resolve())
    for name in ("target", "negative"):
        if not isinstance(types := values["data"][name], list | None):
            values["data"][name] = [types]
    return {key: value for key, value in values.items() if key not in RUN_KEYS}


def to_settings(values: Mapping[str, Any]) -> Settings:
    values, options = dict(values), dict(values["model"])
    del values["model"]
    name = options.pop(SPARE_TAG_KEY if SPARE_TAG_KEY in options else "name")
    settings = _typed(Settings, {**values, "model_name": name, "model_options": None}, "")
    settings.model_options = _typed(MODELS[name].options_type, options, "model.")
    return settings


def _typed(schema: type, values: dict[str, Any], prefix: str) -> Any:
    try:
        return OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(schema), values))
    except OmegaConfBaseException as error:
        problem = str(error).splitlines()[0]
        raise HypersarError(f"Bad setting {prefix}{error.full_key}: {problem}") from error
