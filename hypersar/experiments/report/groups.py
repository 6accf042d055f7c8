"""Find finished runs, and group those that differ only in their seed."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hypersar.evaluation.metrics import per_row
from hypersar.experiments.differences import NAMES, differences, settings_of
from hypersar.experiments.folder import RunFolder
from hypersar.util.errors import HypersarError

logger = logging.getLogger(__name__)
# Any change to the data that matters shows in the split's fingerprint.
NOT_SETTINGS = ("seed", "device", "data.", "keyphrases.")
SETTINGS_NAMED = 3


@dataclass
class Group:
    """One row of a report: a run for each seed."""

    folders: list[RunFolder]
    settings: dict[str, Any]
    label: str = ""
    split_name: str = ""

    @property
    def split(self) -> tuple[str, str]:
        """Equal for groups that were scored on the same rows."""
        return self.metrics[0]["split"], self.settings["eval"]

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
        settings = settings_of(config, metrics["about"])
        # A copy of the data under another name is the same data.
        key = repr(sorted((_compared(settings) | {"data": metrics["split"]}).items()))
        if (key, config["seed"]) in taken:
            logger.warning("Left out %s: it repeats another run's settings and seed.", folder.path)
            continue
        taken.add((key, config["seed"]))
        by_settings.setdefault(key, Group([], settings)).folders.append(folder)
    groups = list(by_settings.values())
    _name_splits(groups)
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


def _name_splits(groups: list[Group]) -> None:
    """Where there are several, number them: a fingerprint means nothing to a reader."""
    splits = list(dict.fromkeys(group.split for group in groups))
    for group in groups if len(splits) > 1 else []:
        group.split_name = f"split {splits.index(group.split) + 1}"


def _label(groups: list[Group]) -> None:
    """Name each group by its model, and by whatever else it takes to tell it from the others."""
    differing = [_differing(group, groups) for group in groups]
    for most in range(SETTINGS_NAMED, SETTINGS_NAMED + max(map(len, differing)) + 1):
        for group, own in zip(groups, differing, strict=True):
            group.label = _worded(group, own, most)
        uses = Counter(group.label for group in groups)
        if len(uses) == len(groups):
            return
    for group in groups:
        group.label += f" {group.folders[0].path}" if uses[group.label] > 1 else ""


def _differing(group: Group, groups: list[Group]) -> dict[str, Any]:
    """Options are worth naming only beside runs on the same split."""
    own = _compared(group.settings)
    names = differences(own, [_compared(other.settings) for other in groups])
    options = differences(own, [other.settings for other in groups if other.split == group.split])
    return {key: value for key, value in names.items() if key in NAMES} | options


def _worded(group: Group, differing: dict[str, Any], most: int) -> str:
    named = {"model": group.settings["model"]} | differing
    words = [str(value) for key, value in named.items() if key in NAMES]
    others = [f"{key}={value}" for key, value in named.items() if key not in NAMES]
    words += others[:most] + [f"and {len(others) - most} more"] * (len(others) > most)
    return " ".join(words + [f"({group.split_name})"] * bool(group.split_name))


def _compared(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if not key.startswith(NOT_SETTINGS)}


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
        if group.split != groups[0].split:
            raise HypersarError(
                f"{groups[0].folders[0].path} and {group.folders[0].path} were scored on different "
                "splits, so their rows cannot be paired. Report them apart, or add --no-tests."
            )
