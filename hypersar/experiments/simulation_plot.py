"""The simulation's results as a picture."""

from pathlib import Path

import pandas as pd

from hypersar.util.errors import import_extra
from hypersar.util.files import atomic


def plot_simulation(results: pd.DataFrame, timings: pd.DataFrame, path: Path) -> None:
    """Draw success and length against N for each setting and style, then time against K."""
    panels = list(results.groupby(["setting", "style"], sort=False))
    columns = len(panels) + (not timings.empty)
    figure = import_extra("matplotlib.figure", "critique").Figure(
        (4 * columns, 7), layout="constrained"
    )
    axes = figure.subplots(2, columns, squeeze=False)
    for column, ((setting, style), panel) in enumerate(panels):
        for plot, measure in zip(axes[:, column], ("success", "length"), strict=True):
            for method, rows in panel.groupby("method", sort=False):
                errors = rows[f"{measure}_ci"].astype(float).fillna(0)
                plot.errorbar(rows["n"], rows[measure], errors, label=method, marker="o", capsize=2)
            plot.set(
                title=f"{style}, {setting}", xlabel="N", ylabel=measure, xticks=panel["n"].unique()
            )
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    if not timings.empty:
        for method, rows in timings.groupby("method"):
            axes[0, -1].plot(rows["K"], rows["round_ms"], label=method, marker="o")
        axes[0, -1].set(title="time per round", xlabel="K", ylabel="ms")
        axes[0, -1].legend()
        axes[1, -1].remove()
    with atomic(path) as draft:
        figure.savefig(draft, dpi=80)
