"""Time, memory and accuracy of our recipes and their rivals, one after another on one split."""

import argparse
import json
import sys
import time
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from scripts.common import Results, headline, measured, measured_run

RIVALS = {"plain": "plain PyTorch HyperSaR", "lightgcn": "PyG LightGCN", "als": "implicit ALS"}


def line(name, cost, metrics):
    epochs = metrics["timing"]["epoch_seconds"]
    each = {
        "epochs": str(len(epochs) or "-"),
        "epoch s": median(epochs) if epochs else float("nan"),
    }
    return {"run": name, **cost, **each, **headline(metrics["test"])}


def plot(lines, path):
    figure = Figure((9, 3.8), layout="constrained")
    for axes, kind in zip(figure.subplots(1, 2), ("search", "rec"), strict=True):
        for one, marker in zip(lines, "sssooo", strict=True):
            stopped = f", {one['epochs']} epochs" if one["run"] in [*RIVALS.values()][:2] else ""
            axes.scatter(
                one["seconds"], one[f"{kind} H@20"], 70, marker=marker, label=one["run"] + stopped
            )
        axes.set(xscale="log", xlabel="seconds, whole command", ylabel=f"{kind} H@20 (%)")
        axes.grid(alpha=0.3, which="both")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "overrides", nargs="*", metavar="key=value", help="the data, and the device"
    )
    parser.add_argument("--out", type=Path, default=Path(time.strftime("runs/bench-%Y%m%d-%H%M%S")))
    parser.add_argument("--rival-seconds", type=float, default=60, help="when slow rivals stop")
    parser.add_argument("--paper-epochs", type=int, default=100)
    options = parser.parse_args()
    out, overrides = options.out, options.overrides
    # The first run in an environment compiles the kernels.
    measured_run(out / "warm-up", "data=demo", "train.epochs=1")
    results, script = Results(out / "results.json"), ["-m", "scripts.speed.rivals"]
    for name, label in RIVALS.items():
        saved = out / f"{name}.json"
        cost = measured([sys.executable, *script, name, options.rival_seconds, saved, *overrides])
        results.add(line(label, cost, json.loads(saved.read_text())))
    paper = ["emb=random", f"train.epochs={options.paper_epochs}"]
    for recipe, extra in {"paper": paper, "tuned": [], "fast": []}.items():
        results.add(
            line(recipe, *measured_run(out / recipe, f"recipe={recipe}", *extra, *overrides))
        )
    plain = results.lines[0]["epoch s"]
    for one in results.lines:
        one["plain epochs"], one["plain epoch / epoch"] = (
            one["seconds"] / plain,
            plain / one["epoch s"],
        )
    plot(results.lines, out / "accuracy-against-time.png")
    results.show("Training", f"On test, in %. The runs and the plot are in {out}.")


if __name__ == "__main__":
    main()
