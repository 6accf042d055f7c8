"""What the experiments share."""

import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pandas as pd

HYPERSAR = [sys.executable, "-m", "hypersar"]


def settings_for(*overrides):
    from hypersar.api.hydra_config import compose_config, resolve, to_settings

    return to_settings(resolve(compose_config(overrides)))


def fit(dataset, *overrides):
    from hypersar.api.model import Model
    from hypersar.training.distributed import Processes
    from hypersar.training.epochs import Epochs
    from hypersar.training.fit import select_and_fit
    from hypersar.training.fitting import Fitting

    logging.getLogger("hypersar").setLevel(logging.WARNING)
    settings = settings_for(*overrides)
    epochs = Epochs(settings.train, Processes.alone(settings.device))
    return Model(select_and_fit(Fitting(settings, dataset, epochs))[0])


def score(ranker, rows):
    """Return the metrics of held-out rows, which are a `Log` in the ranker's ids."""
    from hypersar.evaluation.held_out import evaluate
    from hypersar.evaluation.replay import Replay

    return evaluate(ranker, Replay(rows))[1]


def data_folder(name):
    """Return a folder with a `log.parquet` and maybe an `items.parquet`."""
    folder = Path(os.environ.get("HYPERSAR_DATA", "data")) / name
    if not (folder / "log.parquet").is_file():
        sys.exit(f"There is no {folder / 'log.parquet'}. Set HYPERSAR_DATA.")
    return folder


def table_overrides(name):
    folder = data_folder(name)
    items = [f"data.items={path}" for path in folder.glob("items.parquet")]
    return ["data=table", f"data.path={folder / 'log.parquet'}", *items]


def frames(name):
    return [pd.read_parquet(data_folder(name) / f"{part}.parquet") for part in ("log", "items")]


def load(*overrides):
    """Return the data set, and the number of the part that `eval` scores."""
    from hypersar.data.sources import load_dataset
    from hypersar.data.split import TEST, VALID

    settings = settings_for(*overrides)
    return load_dataset(settings.data), {"valid": VALID, "test": TEST}[settings.eval]


def headline(summary):
    """Pick H@20 and NDCG@20, in percent, from a run's metrics."""
    return {
        f"{kind} {name}": 100 * (summary[kind][metric] or 0)
        for kind in ("rec", "search")
        for name, metric in (("H@20", "recall@20"), ("NDCG@20", "ndcg@20"))
    }


def measured(command, **environment):
    """Run a command, and return its whole time and peak memory."""
    start = time.perf_counter()
    command = list(map(str, command))
    with subprocess.Popen(command, stdout=sys.stderr, env=os.environ | environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return {"seconds": time.perf_counter() - start, "peak GB": usage.ru_maxrss * unit / 1e9}


def measured_run(out, *overrides, **environment):
    """Train into a new folder. Return the cost, and the run's metrics.json."""
    cost = measured([*HYPERSAR, "train", *overrides, f"out={out}"], **environment)
    return cost, json.loads((Path(out) / "metrics.json").read_text())


@contextmanager
def serving(*arguments, port=0, **environment):
    """Run `hypersar serve`, and yield its `url`, `port`, `process` and `log` file."""
    command = [*HYPERSAR, "serve", *map(str, arguments), "--port", str(port)]
    environment = os.environ | {"HYPERSAR_TOKEN": ""} | environment
    with tempfile.TemporaryDirectory() as folder:
        # A pipe that nobody reads would fill, and stall the server.
        log = Path(folder) / "serve.log"
        with log.open("w") as file, subprocess.Popen(command, stderr=file, env=environment) as job:
            try:
                while not (found := re.search(r"Serving on \S+:(\d+) ", log.read_text())):
                    if job.poll() is not None:
                        raise RuntimeError(f"The server did not start: {log.read_text()}")
                    time.sleep(0.05)
                url = f"http://127.0.0.1:{found[1]}"
                yield SimpleNamespace(url=url, port=int(found[1]), process=job, log=log)
            finally:
                job.kill()


class Results:
    """Lines of a table, each saved as it comes, and printed as Markdown at the end."""

    def __init__(self, path=None):
        self.path, self.lines = path, []

    def add(self, line):
        self.lines.append(line)
        print(json.dumps(line), file=sys.stderr, flush=True)
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(json.dumps(self.lines, indent=1))

    def show(self, title, note=""):
        from hypersar.experiments.report.formats import as_markdown
        from hypersar.experiments.report.tables import Table

        print(as_markdown([Table(title, note, pd.DataFrame(self.lines))]))
