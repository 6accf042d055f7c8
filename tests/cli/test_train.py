import json
import signal
import subprocess
import time

import pytest
import torch

from hypersar.api.hydra_config import GROUPS
from hypersar.evaluation.metrics import METRICS
from hypersar.util.files import CONF
from tests.helpers import command, random_log, run_command, same_weights, settings_for

pytestmark = pytest.mark.usefixtures("_brief_reranker")
# Only on the CPU do two runs agree to the bit.
QUICK = ("train", "data=demo-tastes", "emb=random", "train.epochs=2", "model.dim=8", "device=cpu")
CHOICES = [
    f"{group}={path.stem}" for group in GROUPS for path in sorted((CONF / group).glob("*.yaml"))
]


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.mark.parametrize("choice", CHOICES)
def test_every_config_composes(choice):
    settings = settings_for(choice)
    names = (settings.data.name, settings.emb.label, settings.model_name, settings.recipe_name)
    assert choice.split("=")[1] in names


def test_a_run_folder_is_complete(demo_run):
    metrics = metrics_of(demo_run)
    assert set(metrics["test"]["all"]) == {*METRICS, "coverage@20", "count", "by_query"}
    assert set(metrics["test"]["slices"]) == {"new_user", "new_query", "new_item", "repeat"}
    assert metrics["test"]["search"]["recall@20"] > metrics["test"]["rec"]["recall@20"] > 0.3
    # Two trials, and then the refit.
    assert len(metrics["timing"]["epoch_seconds"]) == 3 * 8
    assert "generated" in (demo_run / "train.log").read_text()
    assert "epochs: 8" in (demo_run / "config.yaml").read_text()


def test_a_finished_run_is_refused_and_untouched(cli, demo_run):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in demo_run.rglob("*")}

    before, done = stamps(), cli(*QUICK, f"out={demo_run}")
    assert done.code == 1
    assert "finished run" in done.err
    assert "recall@20" in cli("train", f"out={demo_run}", "resume=true").out
    assert "has seed=0, not 5" in cli("train", f"out={demo_run}", "resume=true", "seed=5").err
    assert stamps() == before


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("train.epocs=1", "epocs"),
        ("+train.epocs=1", "epocs"),
        ("train.epochs=many", "train.epochs"),
        ("train.epochs=0", "train.epochs"),
        ("model.edge_dropout=1", "edge_dropout"),
        ("emb=bert", "bert-base"),
        ("emb=hf", "emb.name"),
        ("eval=train", "eval must be"),
        ("data=table", "data.path"),
        pytest.param(
            "device=cuda",
            "no GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has a GPU"),
        ),
    ],
)
def test_mistakes_are_refused_before_training(cli, tmp_path, override, cause):
    done = cli("train", "data=demo-tastes", override, f"out={tmp_path}")
    assert done.code == 1
    assert cause in done.err
    assert "Traceback" not in done.err
    assert "epoch 1" not in done.err


def test_sweep_jobs_equal_lone_jobs_and_are_skipped_when_finished(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random_log(rows=400, items=60).to_csv("log.csv", index=False)
    job = ("data=table", "data.path=log.csv", "train.epochs=2", "device=cpu")
    sweep = ("train", "-m", *job, "emb=random,fasttext", "seed=0,1", "out=sweep")
    assert cli(*sweep).code == 0
    assert len(list(tmp_path.glob("sweep/*/metrics.json"))) == 4
    assert cli("train", *job, "emb=random", "seed=1", "out=alone").code == 0
    assert same_weights(tmp_path / "alone", next(tmp_path.glob("sweep/*random*seed-1*")))
    assert cli(*sweep, "resume=true").err.count("already finished") == 4


def test_the_seed_alone_decides_the_result(cli, tmp_path):
    job = (*QUICK, "emb=fasttext")
    for hash_seed in "12":
        run_command(*job, "seed=0", f"out={tmp_path / hash_seed}", PYTHONHASHSEED=hash_seed)
    cli(*job, "seed=1", f"out={tmp_path / 'other'}")
    assert same_weights(tmp_path / "1", tmp_path / "2")
    assert not same_weights(tmp_path / "1", tmp_path / "other")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_weights(cli, tmp_path, stop):
    job, broken = (*QUICK, "train.epochs=15"), tmp_path / "broken"
    with subprocess.Popen(
        command(*job, f"out={broken}"),
        stderr=subprocess.PIPE,
        text=True,
        # A job started in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while not (broken / "checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(stop)
        said = process.stderr.read()
    assert "Traceback" not in said
    assert stop == signal.SIGKILL or "resume=true" in said
    assert "unfinished run" in cli(*job, f"out={broken}").err
    assert "Resuming" in cli("train", f"out={broken}", "resume=true").err
    cli(*job, f"out={tmp_path / 'whole'}")
    assert same_weights(broken, tmp_path / "whole")


def test_a_run_does_not_resume_on_changed_data(cli, tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError("No space left on device")

    job = (
        "train",
        "data=table",
        f"data.path={tmp_path}/a.csv",
        "emb=random",
        "train.epochs=1",
        f"out={tmp_path}/r",
    )
    random_log(0).to_csv(tmp_path / "a.csv")
    monkeypatch.setattr("hypersar.experiments.run.save_ranker", fail)
    assert "No space" in cli(*job).err
    random_log(1).to_csv(tmp_path / "a.csv")
    assert "data has changed" in cli(*job, "resume=true").err
