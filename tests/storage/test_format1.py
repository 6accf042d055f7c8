"""What commit 93aac27 stored still opens. `format1/make.py` wrote the files."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hypersar
from tests.helpers import found, quick_fit, random_log

FORMAT_1 = Path(__file__).parent / "format1"
RECORDED = json.loads((FORMAT_1 / "rankings.json").read_text())


@pytest.fixture
def stored(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "stored")
    for config in folder.glob("*/config.yaml"):
        # The recorded losses are the CPU's.
        text = config.read_text().replace("device: auto", "device: cpu")
        config.write_text(text.replace("FIXTURES", str(folder)))
    return folder


@pytest.mark.parametrize("name", RECORDED["answers"])
def test_a_model_ranks_as_recorded_and_again_once_saved_anew(name, tmp_path):
    hypersar.load(FORMAT_1 / name).save(tmp_path)
    for model in map(hypersar.load, (FORMAT_1 / name, tmp_path)):
        for request, wanted in zip(RECORDED["requests"], RECORDED["answers"][name], strict=True):
            answer = model.recommend(**request, k=5)
            assert found(answer) == wanted["item"], request
            np.testing.assert_allclose(answer["score"], wanted["score"], rtol=1e-4, atol=1e-4)
        assert model.recommend("u1", "record number61")["item"][0] == "i61"


@pytest.mark.parametrize("name", RECORDED["answers"])
def test_a_model_takes_an_update(name):
    items = pd.DataFrame({"item": ["new"], "title": ["Copper Kettle"]})
    rows = pd.DataFrame({"user": ["fresh"], "item": ["i1"]})
    model = hypersar.load(FORMAT_1 / name).update(rows, items=items, forget=["u1"])
    assert model.recommend("fresh", "kettle")["item"][0] == "new"
    assert "i1" not in found(model.recommend("fresh", k=99, dislike=["rock"]))


def test_a_finished_run_reports_and_simulates(cli, stored):
    recall = json.loads((stored / "finished/metrics.json").read_text())["test"]["rec"]["recall@20"]
    for command in (
        ["report", stored / "finished"],
        ["train", f"out={stored}/finished", "resume=true"],
        ["train", f"out={stored}/finished", "resume=true", "track=tensorboard"],
    ):
        assert f"{100 * recall:.2f}" in cli(*command).out
    assert list((stored / "finished/tensorboard").iterdir())
    assert cli("simulate", stored / "finished", "--users=3", "--method=default").code == 0


@pytest.mark.parametrize("name", ["killed-stopping", "killed-refitting"])
def test_a_killed_run_goes_on_as_it_would_have(cli, stored, name):
    done = cli("train", f"out={stored / name}", "resume=true")
    assert (done.code, "Resuming after" in done.err) == (0, True), done.err
    resumed, unbroken = (
        [
            record["loss"]
            for record in json.loads((stored / run / "metrics.json").read_text())["history"]
        ]
        for run in (name, "finished")
    )
    # Valid is now scored as it is served, and so may stop the refit at another epoch.
    assert resumed[:6] == pytest.approx(unbroken[:6], rel=1e-4)
    assert hypersar.load(stored / name).recommend("u1", "record number61")["item"][0] == "i61"


def test_stored_data_names_no_code(tmp_path):
    quick_fit(random_log(), emb="fasttext").save(tmp_path)
    manifest = (tmp_path / "model.json").read_text()
    assert not any(word in manifest for word in ("Scorer", '"module"', '"class"', "hypersar."))


@pytest.mark.parametrize(("version", "old"), [(1, "CosineScorer"), (2, "cosine")])
def test_opening_a_model_imports_nothing_that_it_names(stored, monkeypatch, version, old):
    if version == 2:
        hypersar.load(stored / "cosine").save(stored / "cosine")
    (stored / "planted.py").write_text("")
    monkeypatch.syspath_prepend(stored)
    manifest = stored / "cosine" / "model.json"
    manifest.write_text(manifest.read_text().replace(f'"{old}"', '"planted"'))
    with pytest.raises(hypersar.HypersarError, match="planted"):
        hypersar.load(stored / "cosine")
    assert "planted" not in sys.modules
