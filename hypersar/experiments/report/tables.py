"""The report's tables, as numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hypersar.api.model import Model
from hypersar.evaluation.metrics import KINDS, METRICS, of_kind, people_of
from hypersar.experiments.report.groups import Group
from hypersar.experiments.report.slices import HEAD_ITEM_USERS, RARE_WORD_ROWS, slices
from hypersar.experiments.report.statistics import holm, paired_test
from hypersar.ranking.request import Request


@dataclass(frozen=True)
class Table:
    """A column named "x sd" is the standard deviation of the column "x" across seeds."""

    title: str
    note: str
    frame: pd.DataFrame


def _across_seeds(name: str, values: np.ndarray) -> dict[str, float]:
    means = pd.DataFrame(values).mean(axis=1)
    return {name: means.mean(), f"{name} sd": means.std()}


def _kind(group: Group, kind: str) -> np.ndarray:
    return of_kind(kind, group.rows["is_search"].to_numpy())


def accuracy(groups: list[Group], kind: str) -> Table:
    lines = []
    for group in groups:
        chosen = _kind(group, kind)
        lines.append({"run": group.label, "seeds": len(group.folders), "rows": chosen.sum()})
        for metric in METRICS:
            lines[-1] |= _across_seeds(metric, group.values(metric)[:, chosen])
    part = " and ".join(sorted({group.settings["eval"] for group in groups}))
    note = f"On {part}, in %: mean ± standard deviation across seeds."
    return Table(kind.capitalize(), note, pd.DataFrame(lines))


def tests(groups: list[Group], against: Group, metrics: list[str]) -> Table:
    lines = [
        {"run": group.label, "kind": kind, "metric": metric}
        | paired_test(
            group.values(metric)[:, chosen],
            against.values(metric)[:, chosen],
            people_of(against.rows)[chosen],
        )
        for group in groups
        for kind in KINDS
        if group is not against and (chosen := _kind(against, kind)).any()
        for metric in metrics
    ]
    frame = pd.DataFrame(lines, columns=None if lines else ["p"])
    note = (
        "Differences in points, paired by row, with errors clustered by user plus the variance "
        "across seeds. The effect size is Cohen's d over users. Holm corrects over this table."
    )
    frame["p (Holm)"] = holm(frame["p"].to_numpy(float))
    return Table(f"Against {against.label}", note, frame)


def by_slice(groups: list[Group], against: Group, metric: str) -> Table:
    """Runs on one split share the reference's slices, whatever their own vocabularies."""
    lines: list[dict] = []
    for group in groups:
        shared = all(group.settings[key] == against.settings[key] for key in ("split", "eval"))
        values = group.values(metric)
        lines.append({"run": group.label})
        for name, chosen in slices((against if shared else group).rows).items():
            lines[-1] |= _across_seeds(name, values[:, chosen])
    note = (
        f"A rare word is in under {RARE_WORD_ROWS} training rows; a head item has at least "
        f"{HEAD_ITEM_USERS} users; a heavy user has more items than the median user."
    )
    return Table(f"{metric} by slice", note, pd.DataFrame(lines))


def cost(groups: list[Group]) -> Table:
    lines = []
    for group in groups:
        timings = pd.DataFrame([metrics["timing"] for metrics in group.metrics])
        lines.append({"run": group.label, "epochs": timings["epoch_seconds"].map(len).mean()})
        for part in ("train", "embed", "eval"):
            lines[-1] |= _across_seeds(f"{part} s", timings[[f"{part}_seconds"]].to_numpy())
    note = "Training includes the epochs that stop on valid, and embedding what was not cached."
    return Table("Cost", note, pd.DataFrame(lines))


def side_by_side(groups: list[Group], request: Request) -> Table:
    columns, remarks = {}, []
    for group in groups:
        ranking = Model.load(group.folders[0].path).rank(request)
        names = [title or item for item, title in zip(ranking.items, ranking.titles, strict=True)]
        columns[group.label] = pd.Series(names, dtype=str)
        remarks += [f"{group.label}: {remark}" for remark in ranking.remarks()]
    frame = pd.DataFrame(columns).fillna("")
    frame.insert(0, "rank", frame.index + 1)
    title = f"Ranking for user {request.user or '(none)'}, query {request.query or '(none)'}"
    return Table(title, " ".join(["Each row's first run.", *remarks]), frame)
