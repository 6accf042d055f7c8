"""Find finished runs, and group those that differ only in their seed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hypersar.evaluation.metrics import per_row
from hypersar.experiments import trec
from hypersar.experiments.differences import NAMES, differences, distinct_names, settings_of
from hypersar.experiments.folder import RunFolder
from hypersar.util.errors import HypersarError

# Files count by what is in them, which the run's digests show, and not by where they are.
LOCATIONS = ("data", "data.path", "data.items", "data.forgotten")
SETTINGS_NAMED = 3


@dataclass(eq=False)
class Group:
    """One row of a report: a run for each seed, or another system's TREC run, which has no folder.

    rows: The held-out rows, as the first run describes them. ranks: For each seed, theirs.
    split: Equal for groups that were scored on the same rows.
    """

    source: Path
    settings: dict[str, Any]
    rows: pd.DataFrame
    split: str
    ranks: list[np.ndarray] = field(default_factory=list)
    folders: list[RunFolder] = field(default_factory=list)
    metrics: list[dict[str, Any]] = field(default_factory=list)
    label: str = ""
    split_name: str = ""

    def values(self, metric: str) -> np.ndarray:
        """Return [seeds, rows], in percent."""
        return 100 * per_row(metric, np.stack(self.ranks))


def find_groups(paths: Sequence[Path]) -> tuple[list[Group], list[str]]:
    """Return the groups of some folders and TREC files, and notes on what they lack."""
    by_settings, taken, notes = dict[str, Group](), set(), list[str]()
    for folder in _finished([path for path in paths if not path.is_file()], notes):
        config, metrics, rows = folder.read_config(), folder.read_metrics(), folder.read_ranks()
        settings = settings_of(config, metrics["about"])
        own = {k: v for k, v in settings.items() if k not in ("seed", *LOCATIONS)}
        key = repr(sorted((own | folder.read_digests()).items()))
        if (key, config["seed"]) in taken:
            notes.append(f"Left out {folder.path}: it repeats another run's settings and seed.")
            continue
        taken.add((key, config["seed"]))
        if key not in by_settings:
            by_settings[key] = Group(folder.path, settings, rows, trec.digest_of(rows))
        group = by_settings[key]
        group.ranks.append(rows["rank"].to_numpy())
        group.folders.append(folder)
        group.metrics.append(metrics)
    groups = list(by_settings.values())
    _name_splits(groups)
    _label(groups)
    groups += [_outside(path, groups, notes) for path in dict.fromkeys(paths) if path.is_file()]
    uses = Counter(group.label for group in groups)
    for group in groups:
        group.label += f" {group.source}" if uses[group.label] > 1 else ""
    return groups, notes


def _finished(paths: Sequence[Path], notes: list[str]) -> list[RunFolder]:
    folders: dict[RunFolder, None] = {}
    for path in paths:
        if not (facts := sorted(path.resolve().rglob("run.json"))):
            raise HypersarError(f"There is no run folder in or under {path}, and it is no file.")
        folders |= dict.fromkeys(RunFolder(one.parent) for one in facts)
    for folder in list(folders):
        if not (folder.is_finished and folder.ranks.is_file()):
            why = "it has no held-out rows" if folder.is_finished else "it is not finished"
            notes.append(f"Left out {folder.path}: {why}.")
            del folders[folder]
    if not folders:
        raise HypersarError("A report needs a run that is finished and has held-out rows.")
    return list(folders)


def _outside(path: Path, groups: list[Group], notes: list[str]) -> Group:
    run = trec.read_run(path)
    for group in (one for one in groups if "request" in one.rows):
        asked, answered = set(trec.qids(group.rows).unique()), set(run["qid"].unique())
        if answered <= asked:
            if lacking := len(asked - answered):
                notes.append(f"{path} lacks {lacking:,} of {len(asked):,} queries: each is a miss.")
            if not run["docno"].isin(trec.docnos(group.rows["item"])).any():
                raise HypersarError(f"{path} names no held-out item. Give the exported docnos.")
            label = " ".join(
                filter(None, [path.name, group.split_name and f"({group.split_name})"])
            )
            ranks = [trec.ranks_in(run, group.rows)]
            return replace(group, source=path, ranks=ranks, folders=[], metrics=[], label=label)
    raise HypersarError(
        f"{path} has queries that none of these runs has. Its qids must be those of "
        "`hypersar export RUN --trec`, for a run of this release on the same split."
    )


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
        if len({group.label for group in groups}) == len(groups):
            return


def _differing(group: Group, groups: list[Group]) -> dict[str, Any]:
    """Options are worth naming only beside runs on the same split."""
    own = _compared(group.settings)
    names = differences(own, [_compared(other.settings) for other in groups])
    options = differences(own, [other.settings for other in groups if other.split == group.split])
    for key in options.keys() & LOCATIONS:
        paths = [Path(other.settings.get(key) or "None") for other in (group, *groups)]
        options[key] = distinct_names(paths)[0]
    return {key: value for key, value in names.items() if key in NAMES} | options


def _worded(group: Group, differing: dict[str, Any], most: int) -> str:
    named = {"model": group.settings["model"]} | differing
    words = [str(value) for key, value in named.items() if key in NAMES]
    others = [f"{key}={value}" for key, value in named.items() if key not in NAMES]
    words += others[:most] + [f"and {len(others) - most} more"] * (len(others) > most)
    return " ".join(words + [f"({group.split_name})"] * bool(group.split_name))


def _compared(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in ("seed", "data.path")}


def choose(groups: list[Group], wanted: str | None) -> Group:
    """Find a row by its label, by words that only its label has, or by one of its run folders."""
    if wanted is None:
        return groups[0]
    found = [group for group in groups if group.label == wanted] or [
        group
        for group in groups
        if set(wanted.split()) <= set(group.label.split())
        or Path(wanted).resolve() in (group.source.resolve(), *(f.path for f in group.folders))
    ]
    if len(found) != 1:
        labels = "; ".join(group.label for group in groups)
        raise HypersarError(f"--against {wanted!r} must name exactly one of these rows: {labels}.")
    return found[0]


def require_one_split(groups: list[Group]) -> None:
    for group in groups:
        if group.split != groups[0].split:
            raise HypersarError(
                f"{groups[0].source} and {group.source} were scored on different "
                "splits, so their rows cannot be paired. Report them apart, or add --no-tests."
            )
