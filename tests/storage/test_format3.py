"""What commit 56e7cbc stored still opens. `format3/make.py` wrote the files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hypersar
from tests.helpers import found

FORMAT_3 = Path(__file__).parent / "format3"


@pytest.fixture
def stored(tmp_path):
    folder = shutil.copytree(FORMAT_3, tmp_path / "stored")
    for config in folder.glob("*/config.yaml"):
        config.write_text(config.read_text().replace("FIXTURES", str(folder)))
    return folder


def test_a_model_ranks_as_recorded_and_again_once_saved_anew(tmp_path):
    hypersar.load(FORMAT_3 / "shop").save(tmp_path)
    for model in map(hypersar.load, (FORMAT_3 / "shop", tmp_path)):
        assert model.ranker.rerankers
        for request, wanted in json.loads((FORMAT_3 / "rankings.json").read_text()):
            answer = model.recommend(**request, k=5)
            assert found(answer) == wanted["item"], request
            np.testing.assert_allclose(answer["score"], wanted["score"], rtol=1e-4, atol=1e-4)


def test_it_keeps_its_float_ids_its_rejections_and_whom_it_forgot(cli, stored):
    model, log = hypersar.load(stored / "shop"), pd.read_csv(stored / "log.csv.gz", dtype=str)
    returned = log[log["event"] == "return"].dropna(subset="user")[:1].drop(columns="rating")
    user, item = returned[["user", "item"]].iloc[0]
    assert item not in found(model.recommend(user, k=99, include_seen=True))

    bought = returned.assign(event="purchase", time="2025-01-12", user=user.removesuffix(".0"))
    pd.concat([bought, bought.assign(user="7")]).to_csv(stored / "today.csv", index=False)
    assert cli("update", stored / "shop", "--rows", stored / "today.csv").code == 0
    updated = hypersar.load(stored / "shop")
    assert updated.about["rows"] == model.about["rows"] + 1
    assert item in found(updated.recommend(user, k=99, include_seen=True))
    assert cli("rollback", stored / "shop").code == 0


def test_a_finished_run_reports(cli, stored):
    recall = json.loads((stored / "finished/metrics.json").read_text())["test"]["rec"]["recall@20"]
    assert f"{100 * recall:.2f}" in cli("report", stored / "finished").out
    assert f"{100 * recall:.2f}" in cli("train", f"out={stored}/finished", "resume=true").out


def test_a_killed_run_goes_on_as_it_would_have(cli, stored):
    for name in ("killed", "killed-demo"):
        done = cli("train", f"out={stored / name}", "resume=true")
        assert (done.code, "Resuming after" in done.err) == (0, True), done.err
    resumed, unbroken = (
        [one["loss"] for one in json.loads((stored / run / "metrics.json").read_text())["history"]]
        for run in ("killed", "finished")
    )
    assert resumed == pytest.approx(unbroken, rel=1e-4)
