"""Find finished runs, and group those that differ only in their seed."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hypersar.evaluation.metrics import per_row
from hypersar.experiments.folder import RunFolder
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)
# Any change to the data that matters shows in the split's fingerprint.
NOT_SETTINGS = ("seed", "device", "data.", "keyphrases.")
NAMED_BY = ("model", "recipe", "emb", "data", "eval")


@dataclass
class Group:
    """One row of a report: a run for each seed."""

    folders: list[RunFolder]
    settings: dict[str, Any]
    label: str = ""

    @cached_property
    def metrics(self) -> list[dict[str, Any]]:
        return [folder.read_metrics() for folder in self.folders]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The held-out rows, as the first run describes them."""
        return pd.read_parquet(self.folders[0].ranks)

    @cached_property
    def _ranks(self) -> np.ndarray:
        return np.stack([pd.read_parquet(f.ranks, columns=["rank"])["rank"] for f in self.folders])

    def values(self, metric: str) -> np.ndarray:
        """Return [seeds, rows], in percent."""
        return 100 * per_row(metric, self._ranks)


def find_groups(paths: Sequence[Path]) -> list[Group]:
    by_settings: dict[str, Group] = {}
    taken = set()
    for folder in _finished(paths):
        config, metrics = folder.read_config(), folder.read_metrics()
        flat = pd.json_normalize(config).iloc[0].to_dict()
        ignored = NOT_SETTINGS if metrics["about"]["vectors"] else (*NOT_SETTINGS, "emb.")
        settings = {key: value for key, value in flat.items() if not key.startswith(ignored)}
        settings |= {key: metrics["about"][key] for key in NAMED_BY if key in metrics["about"]}
        settings["split"] = metrics["split"]
        key = repr(sorted(settings.items()))
        if (key, config["seed"]) in taken:
            logger.warning("Left out %s: it repeats another run's settings and seed.", folder.path)
            continue
        taken.add((key, config["seed"]))
        by_settings.setdefault(key, Group([], settings)).folders.append(folder)
    groups = list(by_settings.values())
    _label(groups)
    return groups


def _finished(paths: Sequence[Path]) -> list[RunFolder]:
    found: dict[Path, RunFolder] = {}
    for path in paths:
        folders = [RunFolder(facts.parent) for facts in sorted(path.resolve().rglob("run.json"))]
        if not folders:
            raise HypersarError(f"There is no run folder in or under {path}.")
        for folder in folders:
            if folder.is_finished and folder.ranks.is_file():
                found[folder.path] = folder
            else:
                why = "it has eval=none" if folder.is_finished else "it is not finished"
                logger.warning("Left out %s: %s.", folder.path, why)
    if not found:
        raise HypersarError("None of the runs is finished and has held-out rows.")
    return list(found.values())


def _label(groups: list[Group]) -> None:
    """Name each group by its model, and by whatever else it takes to tell it from the others."""

    def differing(among: list[Group], keys: Sequence[str]) -> list[str]:
        return [key for key in keys if len({repr(other.settings.get(key)) for other in among}) > 1]

    named = ["model", *differing(groups, NAMED_BY[1:])]
    for group in groups:
        alike = [other for other in groups if not differing([group, other], named)]
        extra = [f"{key}={group.settings[key]}" for key in differing(alike, list(group.settings))]
        group.label = " ".join([*(group.settings[key] for key in named), *extra])


def choose(groups: list[Group], wanted: str | None) -> Group:
    """Find a row by its label, by words that only its label has, or by one of its run folders."""
    if wanted is None:
        return groups[0]
    found = [group for group in groups if group.label == wanted] or [
        group
        for group in groups
        if set(wanted.split()) <= set(group.label.split())
        or RunFolder(Path(wanted).resolve()) in group.folders
    ]
    if len(found) != 1:
        labels = "; ".join(group.label for group in groups)
        raise HypersarError(f"--against {wanted!r} must name exactly one of these rows: {labels}.")
    return found[0]


def require_one_split(groups: list[Group]) -> None:
    for group in groups:
        if any(group.settings[key] != groups[0].settings[key] for key in ("split", "eval")):
            raise HypersarError(
                f"{groups[0].folders[0].path} and {group.folders[0].path} were scored on different "
                "splits, so their rows cannot be paired. Report them apart, or add --no-tests."
            )
