"""What commit 4d119a1 stored still opens. `format2/make.py` wrote the files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.storage.container import read_groups, write_groups
from hypersar.storage.migrations import MODEL
from hypersar.storage.versions import Format
from hypersar.text.embedders import restore_embedder
from hypersar.util.vectors import normalised
from tests.helpers import found, listed_items, readable, stored_rows

FORMAT_2 = Path(__file__).parent / "format2"
RECORDED = json.loads((FORMAT_2 / "rankings.json").read_text())
WITHOUT_SIGNALS = ("alone", "paper")


@pytest.fixture
def stored(tmp_path):
    folder = shutil.copytree(FORMAT_2, tmp_path / "stored")
    for config in folder.glob("*/config.yaml"):
        # The recorded losses are the CPU's.
        text = config.read_text().replace("device: auto", "device: cpu")
        config.write_text(text.replace("FIXTURES", str(folder)))
    return folder


@pytest.mark.parametrize("name", RECORDED)
def test_a_model_ranks_as_recorded_and_again_once_saved_anew(name, tmp_path):
    hypersar.load(FORMAT_2 / name).save(tmp_path)
    for model in map(hypersar.load, (FORMAT_2 / name, tmp_path)):
        shared = []
        for wanted in RECORDED[name]:
            answer = model.recommend(**wanted["request"], k=5)
            shared.append(len(set(found(answer)) & set(wanted["item"])))
            if name in WITHOUT_SIGNALS and wanted["request"]:
                assert found(answer) == wanted["item"], wanted["request"]
        # Signals are counted again, and now bound each person.
        assert np.mean(shared) >= 3.5, shared


@pytest.mark.parametrize("name", sorted(RECORDED.keys() - {"finished"}))
def test_a_model_has_all_its_rows_and_items_and_takes_an_update(name):
    model, log = hypersar.load(FORMAT_2 / name), pd.read_csv(FORMAT_2 / "log.csv.gz")
    assert len(stored_rows(model)) == (0 if name == "catalogue" else len(log))
    assert listed_items(model) == pd.read_csv(FORMAT_2 / "items.csv", index_col=0).to_dict("index")
    rows = pd.DataFrame({"user": ["fresh"], "item": ["new"], "time": "2024-03-05"})
    items = pd.DataFrame({"item": ["new"], "price": [500]})
    updated = model.update(pd.concat([log, rows]), items=items)
    assert updated.about["rows"] == len(log) + 1
    assert found(updated.recommend("u1", where={"price": 500})) == ["new"]


def test_a_model_with_a_sentence_encoder_still_places_new_items_by_it(tmp_path):
    """The stored model's fastText stands in for one, as format 2 would have saved it."""
    form = Format(MODEL.steps[:1])
    groups = read_groups(FORMAT_2 / "blended", form)
    placer, encoder = groups["placer"], groups["embedder"]
    by_title = np.eye(encoder["vectors"].shape[1], placer["slopes"].shape[1], dtype=np.float32)
    placer["slopes"] = np.vstack([0 * placer["slopes"], by_title])
    write_groups(tmp_path, groups | {"encoder": encoder}, form)
    title = next(part[1:] for part in encoder["parts"] if part[0] == " ")
    model = hypersar.load(tmp_path).update(items=pd.DataFrame({"item": ["new"], "title": title}))
    wanted = restore_embedder(encoder).embed([title]) @ by_title
    placed = model.ranker.scorer.directions[[model.items.number("new")]]
    np.testing.assert_allclose(normalised(placed), normalised(wanted), atol=0.02)
    assert model.ranker.reader.read(title).vector is None


def test_one_persons_query_is_no_longer_shown_and_leaves_with_them(cli, stored):
    model = hypersar.load(stored / "blended")
    assert "quillfeather" not in model.ranker.keyphrases.names
    assert not model.recommend(query="quilfeather").attrs["corrections"]
    assert "quillfeather" in readable(stored / "blended")
    cli("update", stored / "blended", "--forget", "u1")
    assert "quillfeather" not in readable(stored / "blended")


def test_a_finished_run_reports(cli, stored):
    recall = json.loads((stored / "finished/metrics.json").read_text())["test"]["rec"]["recall@20"]
    assert f"{100 * recall:.2f}" in cli("report", stored / "finished").out
    assert f"{100 * recall:.2f}" in cli("train", f"out={stored}/finished", "resume=true").out


@pytest.mark.parametrize("name", ["killed-stopping", "killed-refitting"])
def test_a_killed_run_goes_on_as_it_would_have(cli, stored, name):
    done = cli("train", f"out={stored / name}", "resume=true")
    assert (done.code, "Resuming after" in done.err) == (0, True), done.err
    resumed, unbroken = (
        [one["loss"] for one in json.loads((stored / run / "metrics.json").read_text())["history"]]
        for run in (name, "finished")
    )
    assert resumed == pytest.approx(unbroken, rel=1e-4)
