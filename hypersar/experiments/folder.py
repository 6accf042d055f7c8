"""A run folder: its files, and the rules for starting or resuming in it."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
import yaml

from hypersar.data.dataset import Dataset
from hypersar.storage.container import MANIFEST
from hypersar.storage.migrations import METRICS, RUN
from hypersar.storage.model_folder import MODEL_FOLDER, RANKS_FILE
from hypersar.util.errors import HypersarError
from hypersar.util.files import UNREADABLE, write_text

# The key that shows which member of a config group was chosen.
GROUP_KEYS = {
    "data": "data.name",
    "emb": "emb.label",
    "model": "model.name",
    "recipe": "recipe_name",
}
# These settings say where a run is carried out and watched, and may change as it resumes.
INCIDENTAL = ("device", "track")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def facts(self) -> Path:
        return self.path / "run.json"

    @property
    def log(self) -> Path:
        return self.path / "train.log"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def model(self) -> Path:
        return self.path / MODEL_FOLDER

    @property
    def ranks(self) -> Path:
        return self.path / RANKS_FILE

    @property
    def curves(self) -> Path:
        return self.path / "tensorboard"

    @property
    def metrics(self) -> Path:
        """Written last, so it marks a finished run."""
        return self.path / "metrics.json"

    @property
    def is_finished(self) -> bool:
        return self.metrics.exists()

    def read_config(self) -> dict[str, Any]:
        """Return the config in the present format."""
        config = {"format_version": 1, **yaml.safe_load(self.config.read_text(encoding="utf-8"))}
        version = RUN.version_of({"format_version": config.pop("format_version")}, self.config)
        return RUN.upgrade(config, version)

    def read_metrics(self) -> dict[str, Any]:
        """Return the metrics in the present format. Their `format_version` stays as written."""
        metrics = METRICS.read_json(self.metrics)
        return METRICS.upgrade(metrics, metrics["format_version"])

    def read_ranks(self) -> pd.DataFrame:
        try:
            return pd.read_parquet(self.ranks)
        except UNREADABLE as error:
            raise HypersarError(
                f"{self.ranks} is cut short or damaged. Copy it again, or train the run anew."
            ) from error

    def read_digests(self) -> dict[str, Any]:
        return RUN.read_json(self.facts)

    def refuse_if_used(self) -> None:
        """Refuse to start afresh where that would overwrite something."""
        if self.is_finished:
            raise HypersarError(f"{self.path} already holds a finished run. Choose another out=.")
        if self.checkpoint.exists() or (self.facts.exists() and (self.model / MANIFEST).exists()):
            raise HypersarError(
                f"{self.path} holds an unfinished run. Add resume=true, or choose another out=."
            )
        foreign = self.config.exists() and not self.facts.exists()
        if self.path.is_file() or foreign or (self.model / MANIFEST).exists():
            raise HypersarError(f"{self.path} is in use for something else. Choose another out=.")

    def values_to_resume(self, given: dict[str, Any], typed: Sequence[str]) -> dict[str, Any]:
        """Return the run's own config, if none of the `typed` keys contradicts it."""
        saved = self.read_config()
        for key in (GROUP_KEYS.get(key, key) for key in typed):
            if key in INCIDENTAL:
                saved[key] = given[key]
            elif (old := _at(saved, key)) != (new := _at(given, key)):
                raise HypersarError(
                    f"The run in {self.path} has {key}={old}, not {new}. "
                    "Resume it with its own settings, or choose another out=."
                )
        return saved

    def begin(self, values: dict[str, Any], dataset: Dataset) -> None:
        """Call this under the lock: another job may have run here since this one first looked."""
        if self.is_finished or not self._has_settings(values):
            self.refuse_if_used()
        facts = _digests(dataset)
        if self.checkpoint.exists():
            self.refuse_if_changed(dataset)
        for draft in self.path.glob(".draft-*"):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
        write_text(self.facts, json.dumps({"format_version": RUN.version, **facts}))
        versioned = {"format_version": RUN.version, **values}
        write_text(self.config, yaml.safe_dump(versioned, sort_keys=False, allow_unicode=True))

    def refuse_if_changed(self, dataset: Dataset, done: str = "resumed") -> None:
        began = self.read_digests()
        if any(began.get(name, digest) != digest for name, digest in _digests(dataset).items()):
            raise HypersarError(
                f"The data has changed since the run in {self.path} began, so it cannot be "
                f"{done}. Restore the data, or train again with another out=."
            )

    def _has_settings(self, values: dict[str, Any]) -> bool:
        is_begun = self.facts.exists() and self.config.exists()
        ignored = dict.fromkeys(INCIDENTAL)
        return is_begun and self.read_config() | ignored == values | ignored

    def finish(self, metrics: dict[str, Any]) -> None:
        write_text(
            self.metrics, json.dumps({**metrics, "format_version": METRICS.version}, indent=1)
        )
        self.checkpoint.unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second job out. The system frees the lock if this one is killed."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(self.path / ".lock", blocking=False):
                yield
        except filelock.Timeout as error:
            raise HypersarError(f"Another job is training in {self.path}.") from error


def _digests(dataset: Dataset) -> dict[str, str]:
    return {"split": dataset.fingerprint(), "details": dataset.details()}


def _at(values: Any, key: str) -> Any:
    for part in key.split("."):
        values = values.get(part) if isinstance(values, dict) else None
    return values
