"""Accuracy and learning curves, in panels narrow enough to read on a phone."""

import io
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from hypersar.experiments.report.groups import Group
from hypersar.experiments.report.tables import accuracy, kinds
from hypersar.util.errors import import_extra

ROWS_OF = {"search": "searches", "rec": "recommendations"}
CURVES = {"valid_ndcg@100": "NDCG@100 on valid", "loss": "Training loss"}
# A panel's width in inches, the points of its text, and the letters that fit on a line of it.
WIDTH, POINTS, LETTERS = 3.6, 9.5, 40
LINE, CURVE_HEIGHT, TITLE_HEIGHT = 0.17, 2.3, 0.4
DPI = 200
DASHES = ("-", "--", ":", "-.")
Panel = tuple[str, float, Callable[[Any], None]]


def draw(groups: list[Group], metric: str, kind: str = "png") -> bytes:
    """Return all the panels as one picture."""
    rows = [row for row in _rows(groups, metric) if row]
    heights = [max(height for _, height, _ in row) for row in rows]
    figure = _figure(WIDTH * max(map(len, rows)), sum(heights))
    strips = figure.subfigures(len(rows), height_ratios=heights, squeeze=False)[:, 0]
    for row, strip in zip(rows, strips, strict=True):
        for panel, part in zip(row, strip.subfigures(1, len(row), squeeze=False)[0], strict=True):
            _fill(part.subplots(), panel)
    return _saved(figure, kind)


def panels(groups: list[Group], metric: str) -> list[list[tuple[str, bytes]]]:
    """Return the title and the PNG of each accuracy panel, then those of the learning curves."""

    def alone(panel: Panel) -> tuple[str, bytes]:
        figure = _figure(WIDTH, panel[1])
        _fill(figure.subplots(), panel)
        return panel[0], _saved(figure, "png")

    return [list(map(alone, row)) for row in _rows(groups, metric)]


def _rows(groups: list[Group], metric: str) -> tuple[list[Panel], list[Panel]]:
    lines = sum(_name(group).count("\n") + 1 for group in groups)
    height = TITLE_HEIGHT + LINE * (lines + 1.5 * len(groups))
    bars: list[Panel] = [
        (f"{metric} (%), {ROWS_OF[kind]}", height, partial(_bars, groups, kind, metric))
        for kind in kinds(groups)
        if kind in ROWS_OF
    ]
    curves: list[Panel] = [
        (title, CURVE_HEIGHT + 1.15 * LINE * lines, partial(_curves, groups, measure))
        for measure, title in CURVES.items()
        if any(_histories(group, measure) for group in groups)
    ]
    return bars, curves


def _figure(width: float, height: float) -> Any:
    return import_extra("matplotlib.figure", "report").Figure((width, height), layout="constrained")


def _fill(plot: Any, panel: Panel) -> None:
    plot.set_title(panel[0], loc="left", fontsize=POINTS + 1, fontweight="bold")
    plot.tick_params(labelsize=POINTS)
    plot.spines[["top", "right"]].set_visible(False)
    panel[2](plot)


def _saved(figure: Any, kind: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=DPI)
    return picture.getvalue()


def _name(group: Group) -> str:
    return textwrap.fill(group.label, LETTERS).replace("$", r"\$")


def _bars(groups: list[Group], kind: str, metric: str, plot: Any) -> None:
    """Each name stands above its bar, so that a long one takes no width from it."""
    frame, top = accuracy(groups, kind, [metric]).frame, 0.0
    values, spreads = frame[metric], frame[f"{metric} sd"].fillna(0)
    for number, (group, value, spread) in enumerate(zip(groups, values, spreads, strict=True)):
        top += _name(group).count("\n") + 1
        plot.text(0, top, _name(group), va="bottom", fontsize=POINTS)
        if pd.notna(value):
            plot.barh(top + 0.55, value, 0.9, xerr=spread or None, color=f"C{number}")
            plot.text(value + spread, top + 0.6, f" {value:.2f}", va="center", fontsize=POINTS)
        top += 1.5
    plot.set(xlim=(0, 1.2 * (values + spreads).max() or 1), ylim=(top, 0))
    plot.set_axis_off()


def _curves(groups: list[Group], measure: str, plot: Any) -> None:
    lines = {}
    for number, group in enumerate(groups):
        # The colours repeat after ten.
        style = {"color": f"C{number}", "linestyle": DASHES[number // 10 % len(DASHES)]}
        for history in _histories(group, measure):
            epochs, values = history["epoch"], history[measure]
            (lines[_name(group)],) = plot.plot(epochs, values, linewidth=1, marker=".", **style)
    plot.set_xlabel("epoch", fontsize=POINTS)
    plot.locator_params(axis="x", integer=True, nbins=6)
    spacing = {"handlelength": 1.2, "labelspacing": 0.3, "frameon": False}
    plot.figure.legend(lines.values(), lines, loc="outside lower left", fontsize=POINTS, **spacing)


def _histories(group: Group, measure: str) -> list[pd.DataFrame]:
    """Return a curve for each seed: the trial that was kept, in its last stage with the measure."""
    found = []
    for metrics in group.metrics:
        records = metrics["history"]
        kept = [r for r in records if measure in r and r["trial"] == records[-1]["trial"]]
        found += [pd.DataFrame(r for r in kept if r["stage"] == kept[-1]["stage"])] if kept else []
    return found
