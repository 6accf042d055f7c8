"""A report's opening: which run is best, by how much and how surely, and on what data."""

import math
from typing import Any

from hypersar.experiments.report.formats import p_value
from hypersar.experiments.report.groups import Group
from hypersar.experiments.report.tables import LEVEL, Table, compare, corrected, seeds_caveat

HELD_OUT = {
    "column": "as its split column says",
    "last": "by holding out each user's last moments",
    "time": "by time, with the latest rows held out",
    "pair": "by holding out some of each user's items at random",
    "row": "by holding out rows at random",
    "user-time": "by holding out each user's latest rows",
}


def summary(groups: list[Group], metric: str, tests: Table | None) -> list[str]:
    """Return paragraphs. The first is the finding, which is tested along with the `tests`."""
    by_split: dict[str, list[Group]] = {}
    for group in groups:
        by_split.setdefault(group.split, []).append(group)
    if len(by_split) == 1:
        finding, caveat = _finding(groups, metric, tests)
        return [finding, *filter(None, [caveat]), _data(groups)]
    opening = (
        f"These runs were scored on {len(by_split)} different splits, so no run is best overall: "
        "figures compare only within a split."
    )
    return [opening] + [
        f"{own[0].split_name.capitalize()}. {_data(own)} {_finding(own, metric, None)[0]}"
        for own in by_split.values()
    ]


def _finding(groups: list[Group], metric: str, tests: Table | None) -> tuple[str, str]:
    """Return what was found, and what the test behind it can show."""
    best, *others = sorted(groups, key=lambda group: -group.values(metric).mean())
    value = best.values(metric).mean()
    if not others:
        return f"{best.label} has a {metric} of {value:.2f}%.", _against_counts(best)
    second = others[0]
    if not (lead := value - second.values(metric).mean()):
        return f"{best.label} and {second.label} tie for the best {metric}, {value:.2f}%.", ""
    figures = f"a {metric} of {value:.2f}%, {lead:.2f} points ahead of {second.label}"
    test = compare(best, second, metric, "all")
    if tests is None or math.isnan(test["p"]):
        return f"{best.label} has the best figure: {figures}. That was not tested.", ""
    test["p"], caveat = (
        corrected(tests, best, second, metric, test["p"]),
        seeds_caveat([best, second]),
    )
    surety = f"{_surety(test)} after Holm's correction"
    if test["p"] < LEVEL:
        return f"{best.label} is best, with {figures}: more than chance ({surety}).", caveat
    return f"{best.label} leads, with {figures}, which may be chance ({surety}).", caveat


def _surety(test: dict[str, Any], scale: float = 1) -> str:
    low, high = (scale * (test["difference"] + sign * test["95% half-width"]) for sign in (-1, 1))
    p = p_value(test["p"])
    return f"95% interval {low:.2f} to {high:.2f}; p {p if p[0] == '<' else f'= {p}'}"


def _against_counts(group: Group) -> str:
    test = group.metrics[0].get("against_counts")
    if test is None or test["p"] is None:
        return ""
    whose = "its first seed's" if len(group.folders) > 1 else "its"
    gain = f"{100 * test['difference']:+.2f} points"
    return f"Against plain counts, {whose} {test['metric']} is {gain} ({_surety(test, 100)})."


def _data(groups: list[Group]) -> str:
    settings, rows = groups[0].settings, groups[0].rows
    # Runs of format 1 did not record their rule.
    rule = next(filter(None, (own.get("split_by") for one in groups for own in one.metrics)), None)
    how = f", split {HELD_OUT.get(rule, f'by the rule {rule}')}" if rule else ""
    how += f" (data.seed={settings['data.seed']})" if settings.get("data.seed") else ""
    searches = int(rows["is_search"].sum())
    return (
        f"The data is {settings['data']}{how}. Figures are on its {len(rows):,} {settings['eval']} "
        f"rows: {searches:,} searches and {len(rows) - searches:,} recommendations."
    )
