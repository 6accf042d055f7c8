"""Check and time the GPU.

python -m scripts.speed.gpu OUT [key=value ...]

It needs no network. With device=cpu it tries itself out, on fewer epochs and a smaller log.
The data is what the keys say, or else a generated log of Last.fm's size.
"""

import json
import sys
from pathlib import Path
from statistics import median

import numpy as np
import torch

from hypersar.data.split import TRAIN
from hypersar.training.distributed import Processes
from hypersar.training.epochs import Epochs
from hypersar.training.fitting import Fitting
from scripts.common import Results, headline, load, measured, measured_run, settings_for
from scripts.generate.log import LASTFM, generate

TESTS = ["tests/nn", "tests/models", "tests/training"]
PLAIN_SECONDS, TOLERANCE = 8, 1e-3
# Dropout draws differ between devices. Edge dropout is a hash, and does not.
NO_DRAWS = [f"model.{kind}_dropout=0" for kind in ("user", "item", "residual", "history")]


def generated(out, scale):
    path = out / f"log-{scale}.parquet"
    generate(**{name: round(size * scale) for name, size in LASTFM.items()}).to_parquet(path)
    return ["data=table", f"data.path={path}"]


def disagreement(dataset, device, *overrides):
    """Return the relative difference of the CPU's and the device's gradients, for one batch."""
    settings = settings_for(*overrides, *NO_DRAWS, "emb=random", "model.precision=float32")
    fitting = Fitting(settings, dataset, Epochs(settings.train, Processes.alone("cpu")))
    model = fitting.build(fitting.corpus(fitting.rows(TRAIN)), {"order": False})
    batch = model.batch(torch.randperm(model.rows)[:4096], torch.Generator(), torch.tensor(1))
    gradients = []
    for place in ("cpu", device):
        moved = {k: v.to(place) if torch.is_tensor(v) else v for k, v in vars(batch).items()}
        loss = model.to(place).loss(type(batch)(**moved), torch.Generator(place))
        found = torch.autograd.grad(loss, list(model.parameters()))
        gradients.append(torch.cat([one.flatten().cpu() for one in found]).numpy())
    return float(np.linalg.norm(gradients[1] - gradients[0]) / np.linalg.norm(gradients[0]))


def line(name, cost, metrics):
    epochs = metrics["timing"]["epoch_seconds"]
    figures = headline(metrics["test"]) if "test" in metrics else {}
    timing = {
        "epochs": str(len(epochs)),
        "epoch ms": 1000 * median(epochs),
        "epochs s": sum(epochs),
    }
    return {"run": name, "command s": cost["seconds"], **timing, **figures}


def main(out, *overrides):
    (out := Path(out)).mkdir(parents=True)
    device = "cpu" if "device=cpu" in overrides else "cuda"
    Processes.alone(device)
    data = [one for one in overrides if one.startswith("data")] or generated(out, 1)
    others = [*(one for one in overrides if not one.startswith("data")), f"device={device}"]
    measured(
        [sys.executable, "-m", "pytest", "-q", "-n4", "-k", "cuda", *TESTS], OMP_NUM_THREADS="1"
    )
    dataset = load(*data)[0]
    for recipe in ("paper", "tuned"):
        difference = disagreement(dataset, device, *data, f"recipe={recipe}")
        print(f"recipe={recipe}: the CPU's and {device}'s gradients differ by {difference:.1e}.")
        if not difference < TOLERANCE:
            sys.exit(f"That is over {TOLERANCE}.")
    results, saved = Results(out / "results.json"), out / "plain.json"
    rivals = [sys.executable, "-m", "scripts.speed.rivals"]
    cost = measured([*rivals, "plain", PLAIN_SECONDS, saved, *data, *others])
    results.add(line("plain PyTorch HyperSaR, stopped", cost, json.loads(saved.read_text())))
    brief, scale = (["train.epochs=2"], 0.5) if device == "cpu" else ([], 10)
    jobs = {
        "paper": [*data, "recipe=paper", "emb=random"],
        "default": data,
        f"default, {scale} × Last.fm, eval=none": [*generated(out, scale), "eval=none"],
    }
    for number, (name, job) in enumerate(jobs.items()):
        results.add(line(name, *measured_run(out / str(number), *job, *brief, *others)))
    ratio = results.lines[0]["epoch ms"] / results.lines[1]["epoch ms"]
    card = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
    results.show(f"On {card}", f"A paper epoch is {ratio:.1f} times as quick as a plain one.")


if __name__ == "__main__":
    main(*sys.argv[1:])
