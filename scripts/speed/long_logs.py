"""Time and memory against the size of a generated log.

python -m scripts.speed.long_logs [SCALE ...] [key=value ...]

A scale is a multiple of Last.fm's rows, users and items, or `ml-25m`.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from scripts.common import Results, headline, measured, measured_run

GENERATE = [sys.executable, "-m", "scripts.generate.log"]
COMPARED = ("epoch s", "seconds")


def measure(scale, folder, overrides):
    if scale == "ml-25m":
        measured([*GENERATE, folder / scale, "--ml-25m"])
        job = ["data=ml-25m", "train.epochs=1", "train.select=false"]
    else:
        measured([*GENERATE, folder / "log.parquet", "--scale", scale])
        job = ["data=table", f"data.path={folder / 'log.parquet'}"]
    cost, metrics = measured_run(folder / "run", *job, *overrides, HYPERSAR_DATA=str(folder))
    epochs = metrics["timing"]["epoch_seconds"]
    line = {
        "scale": scale,
        "fitted rows": metrics["about"]["rows"],
        "epochs": str(len(epochs)),
        "epoch s": median(epochs),
        "eval s": metrics["timing"]["eval_seconds"],
        **cost,
        **headline(metrics["test"]),
    }
    if "counts" in metrics:
        line |= {f"counts {name}": value for name, value in headline(metrics["counts"]).items()}
    return line


if __name__ == "__main__":
    results = Results(Path("runs/scaling.json"))
    overrides = [text for text in sys.argv[1:] if "=" in text]
    for scale in [text for text in sys.argv[1:] if "=" not in text] or ["1", "3", "10", "ml-25m"]:
        with tempfile.TemporaryDirectory() as folder:
            line = measure(scale, Path(folder), overrides)
        first = [*results.lines, line][0]
        results.add(line | {f"× {name}": line[name] / first[name] for name in COMPARED})
    results.show("Scaling", "The default command; ml-25m for one epoch. Ratios are to line one.")
