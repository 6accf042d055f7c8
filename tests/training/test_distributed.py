"""Two real processes, joined by gloo."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import torch

import hypersar
from hypersar.data.sources import load_dataset
from hypersar.training.distributed import Processes
from hypersar.training.trainer import Trainer
from tests.helpers import ROOT, build, held_out, random_log, same_weights, settings_for

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
NO_NOISE = ["model.user_dropout=0", "model.group_size=16", "model.precision=float32"]
CASES = {
    "paper": ["recipe=paper", "model.l2=0.01"],
    "tuned": [*NO_NOISE, "model.ql_rows=30", "model.ql_weight=0.5"],
    "one group": [*NO_NOISE, "model.group_size=512"],
    "jsr": ["recipe=paper", "model=jsr"],
}


def one_step(processes, overrides):
    trainer = Trainer(build(random_log(), *overrides), settings_for(*overrides).train, processes)
    trainer.backward(torch.arange(101), torch.tensor(7))
    trainer.optimiser.step()
    return {name: (weight.detach(), weight.grad) for name, weight in trainer.weights.items()}


def test_two_ranks_take_the_step_of_one_process(tmp_path):
    subprocess.run(
        [*TORCHRUN, "-m", "tests.training.test_distributed", tmp_path], cwd=ROOT, check=True
    )
    for case, overrides in CASES.items():
        first, second = (torch.load(tmp_path / f"{case}-{rank}") for rank in (0, 1))
        torch.testing.assert_close(first, second, rtol=0, atol=0)
        for name, (weight, gradient) in one_step(Processes.alone("cpu"), overrides).items():
            torch.testing.assert_close(first[name][1], gradient, rtol=1e-4, atol=1e-6)
            # Adam's first step is the gradient's sign, which is noise where that is near zero.
            clear = gradient.abs() > 1e-6
            torch.testing.assert_close(first[name][0][clear], weight[clear], rtol=0, atol=1e-4)


def test_a_killed_rank_ends_the_job_and_it_resumes(tmp_path):
    def train(out, *more):
        settings = ["data=demo-tastes", "emb=random", "device=cpu", "train.epochs=12", f"out={out}"]
        return [*TORCHRUN, "-m", "hypersar", "train", *settings, *more]

    subprocess.run(train(tmp_path / "whole"), check=True)
    broken = tmp_path / "broken"
    with subprocess.Popen(train(broken)) as job:
        while not (broken / "checkpoint.safetensors").exists():
            assert job.poll() is None
            time.sleep(0.005)
        psutil.Process(job.pid).children()[-1].send_signal(signal.SIGKILL)
        assert job.wait(60) != 0
    assert not (broken / "metrics.json").exists()
    subprocess.run(train(broken, "resume=true"), check=True)
    assert same_weights(tmp_path / "whole", broken)
    # Sharded evaluation gives what one process makes of the same model.
    ranks = held_out(hypersar.load(broken).ranker, load_dataset(settings_for().data))[0]
    reported = json.loads((broken / "metrics.json").read_text())["test"]["all"]
    assert reported["recall@20"] == pytest.approx((ranks["rank"] <= 20).mean())
    assert list(pd.read_parquet(broken / "ranks.parquet")["item"]) == list(ranks["item"])


if __name__ == "__main__":
    processes = Processes.join("cpu")
    for case, overrides in CASES.items():
        torch.save(one_step(processes, overrides), f"{sys.argv[1]}/{case}-{processes.rank}")
    Processes.leave()
    # A thread that is still there may abort the process as it exits, now and then.
    assert not any("gloo" in name.read_text() for name in Path("/proc/self/task").glob("*/comm"))
