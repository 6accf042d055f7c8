import json
import shutil
from dataclasses import dataclass

import pytest
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams.hparams_plugin import HParamsPlugin
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data
from werkzeug.test import Client

from hypersar.models.base import MODELS
from hypersar.training import epochs

JOB = ("train", "data=demo-tastes", "emb=random", "signals=[]", "track=tensorboard")


def read(run):
    """Return a run's points by tag, and its settings, as TensorBoard finds them."""
    events = EventAccumulator(str(run / "tensorboard"), {"tensors": 0}).Reload()
    points = {
        tag: [(one.step, *one.tensor_proto.float_val) for one in events.Tensors(tag)]
        for tag in events.PluginTagToContent("scalars")
    }
    start = events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    return points, parse_session_start_info_plugin_data(start).hparams


def test_a_resumed_run_has_each_epoch_once(cli, tmp_path, monkeypatch):
    save = epochs.save_checkpoint

    def fail_at_three(path, progress, state):
        if progress.epoch == 3:
            raise OSError("No space left on device")
        save(path, progress, state)

    with monkeypatch.context() as patch:
        patch.setattr(epochs, "save_checkpoint", fail_at_three)
        assert cli(*JOB, "train.max_epochs=4", f"out={tmp_path}").code == 1
    live = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [one.step for one in live.Tensors("loss/trial 1")] == [1, 2]
    assert "Resuming" in cli("train", "resume=true", f"out={tmp_path}").err
    points, metrics = read(tmp_path)[0], json.loads((tmp_path / "metrics.json").read_text())
    first = [one for one in metrics["history"] if (one["stage"], one["trial"]) == ("stopping", 0)]
    assert points["loss/trial 1"] == [(n, pytest.approx(first[n - 1]["loss"])) for n in range(1, 5)]
    assert [step for step, _ in points["valid_ndcg@100/trial 1"]] == [2, 4]
    assert points["loss/final"][0][0] == 1
    wanted = metrics["test"]["all"]["by_query"]["map@100"]
    assert points["test/all/by_query/map@100"] == [(0, pytest.approx(wanted))]


def test_a_sweeps_jobs_share_their_tags_and_differ_in_their_settings(cli, tmp_path):
    cli(JOB[0], "-m", *JOB[1:], "train.epochs=1", "model.dim=8,16", f"out={tmp_path}")
    (one, its), (other, theirs) = (read(run.parent) for run in tmp_path.glob("*/run.json"))
    assert one.keys() == other.keys() > {"loss/final", "test/all/ndcg@20"}
    assert {key for key in its if its[key] != theirs[key]} == {"model.dim"}


def hparams_tab(folder):
    """Return a function that asks TensorBoard's HParams routes, as its page does."""
    runs = EventMultiplexer().AddRunsFromDirectory(str(folder)).Reload()
    plugin = HParamsPlugin(TBContext(data_provider=MultiplexerDataProvider(runs, str(folder))))
    return lambda route, **asked: Client(plugin.get_plugin_apps()[route]).post(json=asked).json


def test_every_column_of_a_mixed_sweep_shows_and_sorts(cli, tmp_path, monkeypatch):
    popular = MODELS["popular"]

    @dataclass
    class Options:
        smoothing: float = 0.001
        rank: int | str = "auto"
        limit: float = float("inf")

    monkeypatch.setitem(MODELS.known, "own", type("Own", (popular,), {"options_type": Options}))
    for number, overrides in enumerate(
        [
            ("train.epochs=null", "train.max_epochs=2"),
            ("train.epochs=5", "eval=valid"),
            ("train.epochs=10", "model=own", "emb.label=7"),
            ("train.epochs=null", "model=own", "model.rank=4", "eval=none"),
        ]
    ):
        assert cli(*JOB, "blend=false", *overrides, f"out={tmp_path}/{number}").code == 0
    ask = hparams_tab(tmp_path)
    columns = ask("/experiment")
    settings = {one["name"]: one["type"] for one in columns["hparamInfos"]}
    metrics = [one["name"] for one in columns["metricInfos"]]
    assert settings.keys() > {"model.dim", "model.smoothing", "model.rank"}
    assert settings["train.epochs"] == "DATA_TYPE_FLOAT64"
    assert {one["tag"] for one in metrics} > {"test/all/ndcg@20", "valid/all/ndcg@20"}

    def sorted_by(*columns):
        order = [column | {"order": "ORDER_ASC"} for column in columns]
        asked = {"colParams": order, "sliceSize": 9, "allowedStatuses": ["STATUS_SUCCESS"]}
        return ask("/session_groups", **asked)["sessionGroups"]

    everything = [{"hparam": name} for name in settings] + [{"metric": name} for name in metrics]
    assert len(sorted_by(*everything)) == 4
    rows = sorted_by({"hparam": "train.epochs"})
    assert [row["hparams"].get("train.epochs") for row in rows] == [5, 10, None, None]


def test_a_finished_run_gets_its_curves_later(cli, demo_run, tmp_path):
    run = shutil.copytree(demo_run, tmp_path / "run")
    assert "already finished" in cli("train", "resume=true", JOB[-1], f"out={run}").err
    points, metrics = read(run)[0], json.loads((run / "metrics.json").read_text())
    losses = [one["loss"] for one in metrics["history"] if one["stage"] == "final"]
    assert [loss for _, loss in points["loss/final"]] == pytest.approx(losses)
    assert points["test/all/ndcg@20"] == [(0, pytest.approx(metrics["test"]["all"]["ndcg@20"]))]


def test_another_tracker_is_refused(cli, tmp_path):
    assert "tensorboard or null" in cli(*JOB[:-1], "track=wandb", f"out={tmp_path}").err
