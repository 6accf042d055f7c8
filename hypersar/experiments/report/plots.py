"""Accuracy and learning curves as one picture."""

import io
from typing import Any

import pandas as pd

from hypersar.experiments.report.groups import Group
from hypersar.experiments.report.tables import accuracy
from hypersar.util.errors import import_extra

CURVES = {"loss": "training loss", "valid_ndcg@100": "NDCG@100 on valid"}


def draw(groups: list[Group], metric: str, kind: str = "png") -> bytes:
    size = (11, 6 + 0.25 * len(groups))
    figure = import_extra("matplotlib.figure", "report").Figure(size, layout="constrained")
    bars, curves = figure.subplots(2, 2)
    labels = [group.label.replace("$", r"\$") for group in groups]
    colours = [f"C{number}" for number in range(len(groups))]
    for plot, rows in zip(bars, ("search", "rec"), strict=True):
        frame = accuracy(groups, rows).frame.fillna(0)
        plot.barh(labels, frame[metric], xerr=frame[f"{metric} sd"], color=colours)
        plot.set(title=f"{rows} {metric} (%)")
        plot.invert_yaxis()
    for plot, (measure, title) in zip(curves, CURVES.items(), strict=True):
        for group, colour in zip(groups, colours, strict=True):
            _curves(plot, group, measure, colour)
        plot.set(title=title, xlabel="epoch")
        plot.set_visible(plot.has_data())
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=100)
    return picture.getvalue()


def _curves(plot: Any, group: Group, measure: str, colour: str) -> None:
    """Draw a line for each seed, from the last stage that has the measure."""
    for metrics in group.metrics:
        history = pd.DataFrame(record for record in metrics["history"] if measure in record)
        if len(history):
            last = history[history["stage"] == history["stage"].iloc[-1]]
            plot.plot(last["epoch"], last[measure], color=colour, linewidth=1, marker=".")
