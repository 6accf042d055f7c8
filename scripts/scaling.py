"""Time and memory against the size of a generated log: python scripts/scaling.py [SCALE ...]

A scale is a multiple of Last.fm's rows, users and items, or `ml-25m`.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from common import Results, headline, measured, measured_run

GENERATE = [sys.executable, Path(__file__).with_name("generate_log.py")]
EPOCHS = 3


def measure(scale, folder):
    if scale == "ml-25m":
        measured([*GENERATE, folder / scale, "--ml-25m"])
        data, epochs = ["data=ml-25m"], 1
    else:
        measured([*GENERATE, folder / "log.parquet", "--scale", scale])
        data, epochs = ["data=table", f"data.path={folder / 'log.parquet'}"], EPOCHS
    where = {"HYPERSAR_DATA": str(folder)}
    cost, metrics = measured_run(folder / "run", *data, f"train.epochs={epochs}", **where)
    line = {
        "scale": scale,
        "fitted rows": metrics["about"]["rows"],
        "epoch s": median(metrics["timing"]["epoch_seconds"]),
        "eval s": metrics["timing"]["eval_seconds"],
        **cost,
        **headline(metrics["test"]),
    }
    if "counts" in metrics:
        line |= {f"counts {name}": value for name, value in headline(metrics["counts"]).items()}
    return line


if __name__ == "__main__":
    results = Results(Path("runs/scaling.json"))
    for scale in sys.argv[1:] or ["1", "3", "10", "ml-25m"]:
        with tempfile.TemporaryDirectory() as folder:
            results.add(measure(scale, Path(folder)))
    results.show("Scaling", f"The default recipe for {EPOCHS} epochs; ml-25m for one.")
