"""Small logs and short cuts that many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch

import hypersar
from hypersar.api.hydra_config import compose_config, resolve, to_settings
from hypersar.data.sources.table import from_frame
from hypersar.data.split import TEST
from hypersar.evaluation.held_out import evaluate
from hypersar.evaluation.replay import Replay
from hypersar.ranking.pipeline import open_conversation
from hypersar.ranking.request import Request
from hypersar.storage.container import read_groups
from hypersar.storage.migrations import MODEL
from hypersar.training.distributed import Processes
from hypersar.training.epochs import Epochs
from hypersar.training.fit import select_and_fit
from hypersar.training.fitting import Fitting
from hypersar.util.settings import DataSettings

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("HYPERSAR_DATA") or ROOT.parent / "shared" / "data")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


def needs_data(name):
    return pytest.mark.skipif(
        not (SHARED / name).is_dir(), reason=f"needs the data in {SHARED / name}"
    )


def settings_for(*overrides):
    return to_settings(resolve(compose_config(["data=demo-tastes", "emb=random", *overrides])))


def fitting(dataset, *overrides, checkpoint=None):
    settings = settings_for(*overrides)
    return Fitting(settings, dataset, Epochs(settings.train, Processes.alone("cpu"), checkpoint))


def fitted(job):
    return select_and_fit(job)[0]


def build(rows, *overrides, items=None):
    """Return an untrained model of all the rows."""
    job = fitting(from_frame(rows, items, DataSettings()), *overrides)
    log = job.dataset.log
    return job.build(job.corpus(log), job.model_class.trials(job.settings.model_options, log)[0])


def frame(rows):
    return pd.DataFrame(rows, columns=["user", "item", "query"])


def random_log(seed=0, rows=120, users=9, items=14):
    rng = np.random.default_rng(seed)
    queries = ["", "", "rock", "jazz", "acid jazz", "hard rock", "soft acid rock"]
    return frame(
        (f"u{rng.integers(users)}", f"i{rng.integers(items)}", str(rng.choice(queries)))
        for _ in range(rows)
    )


def checkerboard(size=40):
    """Even users like even items, bar one each. Searches name the item's parity."""
    return frame(
        (f"u{user}", f"i{item}", query)
        for user in range(size)
        for item in range(user % 2, size, 2)
        if item != user
        for query in ("", ("even", "odd")[item % 2])
    )


def full_fit(rows, **options):
    """Fit briefly with every stage, on the CPU, as only there do two fits agree to the bit."""
    usual = {"emb": "random", "epochs": 3, "device": "cpu", "verbose": False}
    return hypersar.fit(rows, **usual | options)


def quick_fit(rows, **options):
    """As `full_fit`, but with a set number of epochs there is no reranker and no trial."""
    return full_fit(rows, **{"train.select": False} | options)


def same_weights(first, second):
    """Compare the scorers of two saved models or run folders, bit for bit."""
    folders = [path / "model" if (path / "model").is_dir() else path for path in (first, second)]
    one, other = (read_groups(folder, MODEL)["scorer"] for folder in folders)
    arrays = [name for name, value in one.items() if isinstance(value, np.ndarray)]
    assert arrays
    return all(np.array_equal(one[name], other[name]) for name in arrays)


def command(*arguments):
    return [sys.executable, "-m", "hypersar", *map(str, arguments)]


def run_command(*arguments, cwd=None, **environment):
    done = subprocess.run(
        command(*arguments), cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def opening(model, **request):
    """Return the scores before any critique."""
    return open_conversation(model.ranker, Request(**request))[1]


def critiquing(kind, model, keyphrases=None, *more):
    ranker = model.ranker
    return kind(ranker.scorer, keyphrases or ranker.keyphrases, ranker.histories, *more)


def held_out(ranker, dataset, part=TEST):
    """Return the ranks and metrics of a part that directly follows the fitted ones."""
    return evaluate(ranker, Replay(dataset.only(part)))


def train_table(cli, folder, log, *overrides, items=None):
    """Run `hypersar train` on a frame. Return what it printed, its metrics and its ranks."""
    folder.mkdir(exist_ok=True)
    log.to_parquet(folder / "log.parquet")
    given = ["data=table", f"data.path={folder}/log.parquet", f"out={folder}/run", "emb=random"]
    if items is not None:
        items.to_parquet(folder / "items.parquet")
        given.append(f"data.items={folder}/items.parquet")
    done = cli("train", *given, "device=cpu", *overrides)
    assert done.code == 0, done.err
    metrics = json.loads((folder / "run" / "metrics.json").read_text())
    return done, metrics, pd.read_parquet(folder / "run" / "ranks.parquet")


def found(ranking):
    return ranking["item"].tolist()


def readable(folder):
    """Return all the text in a folder's files, those of hidden folders too."""
    texts = []
    for path in filter(Path.is_file, folder.rglob("*")):
        if path.suffix == ".parquet":
            # pandas would keep the unused labels of a categorical column out of sight.
            columns = (column.chunks for column in pq.read_table(path).columns)
            parts = (getattr(chunk, "dictionary", chunk) for chunks in columns for chunk in chunks)
            texts += [str(part.to_pylist()) for part in parts]
        else:
            texts.append(path.read_bytes().decode("latin-1"))
    return "\n".join(texts)


def stored_rows(model):
    log = model.ranker.log
    columns = log.users.spelt(log.user), log.items.names[log.item], log.queries[log.query]
    return sorted(zip(*columns, log.time.tolist(), strict=True))


def listed_items(model):
    catalogue = model.ranker.catalogue
    columns = {name: column.to_pylist() for name, column in catalogue.columns.items()}
    return {
        item: {name: cells[n] for name, cells in columns.items() if cells[n] is not None}
        for n, item in enumerate(catalogue.ids.names)
        if catalogue.listed[n]
    }
