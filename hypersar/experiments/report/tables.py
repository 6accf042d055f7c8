"""The report's tables, as numbers."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hypersar.api.model import Model
from hypersar.evaluation.metrics import COVERAGE, KINDS, METRICS, by_query, of_kind, people_of
from hypersar.evaluation.statistics import holm, paired_test
from hypersar.experiments.report.groups import Group
from hypersar.experiments.report.slices import HEAD_ITEM_USERS, RARE_WORD_ROWS, slices
from hypersar.ranking.request import Request

LEVEL = 0.05


@dataclass(frozen=True)
class Table:
    """A column named "x sd" is the standard deviation of the column "x" across seeds.

    `marked` has the line and the column of each cell that should stand out.
    """

    title: str
    note: str
    frame: pd.DataFrame
    marked: Collection[tuple[int, str]] = ()


def _across_seeds(name: str, values: np.ndarray) -> dict[str, float]:
    means = pd.DataFrame(values).mean(axis=1)
    return {name: means.mean(), f"{name} sd": means.std()}


def _kind(group: Group, kind: str) -> np.ndarray:
    return of_kind(kind, group.rows["is_search"].to_numpy())


def kinds(groups: list[Group]) -> list[str]:
    """Return the kinds that have rows. "all" would only repeat a lone one."""
    present = [kind for kind in KINDS if any(_kind(group, kind).any() for group in groups)]
    return present if len(present) == len(KINDS) else present[:1]


def _best(groups: list[Group], frame: pd.DataFrame, names: Iterable[str]) -> list[tuple[int, str]]:
    """Find each column's highest values among runs on the same split, unless all are equal."""
    rivals = frame.groupby([group.split for group in groups])
    return [
        (line, name)
        for name in names
        for line in frame.index[
            (frame[name] == rivals[name].transform("max"))
            & (frame[name] > rivals[name].transform("min"))
        ]
    ]


def _legend(groups: list[Group]) -> str:
    has_seeds = any(len(group.ranks) > 1 for group in groups)
    spread = ", as the mean ± the standard deviation across seeds" * has_seeds
    where = " on each split" * bool(groups[0].split_name)
    return f"In %{spread}." + f" The best{where} is marked." * (len(groups) > 1)


def accuracy(groups: list[Group], kind: str, asked: Iterable[str]) -> Table:
    metrics, lines = list(dict.fromkeys([*asked, *METRICS])), []
    for group in groups:
        chosen, line = _kind(group, kind), dict[str, object](run=group.label)
        for metric in metrics:
            line |= _across_seeds(metric, group.values(metric)[:, chosen])
        covered = [[own[group.settings["eval"]][kind].get(COVERAGE)] for own in group.metrics]
        line |= _across_seeds(COVERAGE, 100 * np.array(covered or [[None]], float))
        lines.append(line | {"seeds": len(group.ranks), "rows": chosen.sum()})
    frame = pd.DataFrame(lines)
    return Table(kind.capitalize(), _legend(groups), frame, _best(groups, frame, metrics))


def as_trec_eval(groups: list[Group]) -> Table:
    """Runs of formats 1 and 2 did not record which rows made one request."""
    groups = [group for group in groups if "request" in group.rows]
    lines, marked = list[dict[str, object]](), []
    for kind in kinds(groups):
        own = list[dict[str, object]]()
        for group in groups:
            chosen = _kind(group, kind)
            seeds = [by_query(group.rows[chosen], ranks[chosen]) for ranks in group.ranks]
            own.append({"run": group.label, "kind": kind})
            for metric in seeds[0]:
                own[-1] |= _across_seeds(metric, 100 * np.array([one[metric] for one in seeds]))
            own[-1]["queries"] = len(seeds[0])
        marked += [(len(lines) + n, name) for n, name in _best(groups, pd.DataFrame(own), seeds[0])]
        lines += own
    note = "In %, as trec_eval has them: all of a request's held-out items are its relevant set."
    return Table("By query", note, pd.DataFrame(lines), marked)


def compare(ours: Group, theirs: Group, metric: str, kind: str) -> dict[str, float]:
    chosen = _kind(theirs, kind)
    one, other = (group.values(metric)[:, chosen] for group in (ours, theirs))
    return paired_test(one, other, people_of(theirs.rows)[chosen])


def tests(groups: list[Group], against: Group, metrics: list[str]) -> Table:
    frame = pd.DataFrame(
        {"run": group.label, "kind": kind, "metric": metric} | compare(group, against, metric, kind)
        for group in groups
        if group is not against
        for kind in kinds(groups)
        for metric in metrics
    )
    frame["p (Holm)"] = holm(frame["p"].to_numpy(float))
    is_clear = frame["p (Holm)"] < LEVEL
    verdicts = np.where(is_clear, np.where(frame["difference"] > 0, "better", "worse"), "unclear")
    frame.insert(1, "verdict", verdicts)
    note = (
        f"Differences in points on the same rows. A marked one is significant: p is under {LEVEL} "
        "after Holm's correction over this table. Each person's rows count together, and the "
        f"effect size is Cohen's d over people. {seeds_caveat(groups)}"
    )
    marked = [(line, name) for line in frame.index[is_clear] for name in ("difference", "verdict")]
    return Table(f"Against {against.label}", note, frame, marked)


def corrected(table: Table, ours: Group, theirs: Group, metric: str, p: float) -> float:
    """Return the p of a test on all rows as the table of `tests` has it, or would have it."""
    frame, title = table.frame, table.title
    pairs = {
        (one.label, f"Against {other.label}") for one, other in ((ours, theirs), (theirs, ours))
    }
    is_it = np.array([(run, title) in pairs for run in frame["run"]]) & (frame["metric"] == metric)
    if is_it.any():
        # A run's last kind is all of its rows.
        return frame["p (Holm)"][is_it].iloc[-1]
    return holm(np.append(frame["p"], p))[-1]


def seeds_caveat(groups: list[Group]) -> str:
    """Say what a test between these groups can show."""
    lone = [group.label for group in groups if len(group.ranks) == 1]
    if not lone:
        return "The test allows for the variance across seeds."
    whose = "each run" if len(lone) == len(groups) else " and ".join(lone)
    return (
        f"With one seed for {whose}, the test compares the models as they were fitted. It does "
        "not show that another seed would agree."
    )


def by_slice(groups: list[Group], against: Group, metric: str) -> Table:
    """Runs on one split share their slices, whatever their own vocabularies."""
    lines, parts = [], {}
    for group in groups:
        sharing = [other for other in (against, *groups) if other.split == group.split]
        parts = slices(max((other.rows for other in sharing), key=lambda rows: rows.shape[1]))
        values, line = group.values(metric), dict[str, object](run=group.label)
        for name, chosen in parts.items():
            line |= _across_seeds(name, values[:, chosen])
        lines.append(line)
    sizes = ", ".join(f"{name} {chosen.sum():,}" for name, chosen in parts.items())
    note = (
        f"{_legend(groups)} A rare word is in under {RARE_WORD_ROWS} training rows; a head item "
        f"has at least {HEAD_ITEM_USERS} users; a heavy user has more items than the median user. "
        "What is new had no training row. A repeat is an item that the person already had."
    )
    note += "" if against.split_name else f" Rows: {sizes}."
    frame = pd.DataFrame(lines)
    names = [name for name in frame.columns[1:] if not name.endswith(" sd")]
    return Table(f"{metric} by slice", note, frame, _best(groups, frame, names))


def signal_gains(groups: list[Group]) -> Table:
    lines = []
    for group in groups:
        for kind in group.metrics[0].get("signal_gains") or {}:
            gains = pd.DataFrame(own["signal_gains"].get(kind, {}) for own in group.metrics)
            lines.append({"run": group.label, "kind": kind})
            for signal in gains:
                lines[-1] |= _across_seeds(signal, 100 * gains[[signal]].to_numpy())
    note = "Points of NDCG@10 on valid rows that the reranker loses without each signal."
    return Table("Signals", note, pd.DataFrame(lines))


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
