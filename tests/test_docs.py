"""The examples in the docs run as they are written, but that commands train briefly."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

import hypersar
from hypersar.api.model import Model
from hypersar.util.files import CONF
from tests.helpers import ROOT

pytestmark = pytest.mark.usefixtures("_brief_reranker")


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def run_python(page):
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    return names


def run_shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", script], check=True, env=os.environ | {"PATH": path})


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_tutorial():
    names = run_python("tutorial.md")
    script = "\n".join(blocks("tutorial.md", "sh"))
    run_shell(script.replace("data=table", "data=table train.epochs=2"))
    genres = names["catalogue"].set_index("item")["genre"]
    assert (genres[names["found"]["item"]] == "jazz").mean() >= 0.8
    assert len(Path("rankings.csv").read_text().splitlines()) == 1 + 2 * 10


def test_events_and_visits():
    assert run_python("events.md")["model"].events == ["purchase", "view", "cart"]


def test_a_shops_pages():
    names = run_python("pages.md")
    assert len(names["search"]) == min(names["search"].attrs["total"], 10) > 0
    prices = names["catalogue"].set_index("item")["price"][names["category"]["item"]]
    assert (len(prices), prices.is_monotonic_increasing) == (12, True)
    assert (names["product"]["item"][0], len(names["cart"])) == ("band-7", 4)


def test_a_pyg_model_of_the_readers_own():
    names = run_python("pyg.md")
    genres = names["catalogue"].set_index("item")["genre"]
    assert (genres[names["best"]] == "jazz").mean() >= 0.8


def test_search():
    assert run_python("search.md")["model"].ranker.analyser.rules == ["couch, sofa, settee"]


@pytest.mark.skipif(sys.platform == "darwin", reason="Faiss and torch cannot share a process")
def test_serving_from_faiss(demo_run):
    hypersar.load(demo_run).save("runs/demo")
    run_shell(next(block for block in blocks("scale.md", "sh") if "hypersar export" in block))
    names = run_python("scale.md")
    alone = Model(names["model"].ranker.alone())
    wanted = alone.recommend("2", "acid jazz", include_seen=True)
    assert list(names["best"]["item"]) == list(wanted["item"])


@pytest.mark.parametrize(("word", "runs"), [("optuna", 4), ("joblib", 2)])
def test_the_sweeps(word, runs):
    sweep = next(block for block in blocks("experiments.md", "sh") if word in block)
    run_shell(sweep.replace("data=demo", "data=demo-tastes emb=random signals=[]"))
    assert len(list(Path("runs").glob("*/*/metrics.json"))) == runs


def test_every_setting_is_explained():
    text = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    for file in [*(CONF / "model").glob("*.yaml"), CONF / "recipe" / "paper.yaml"]:
        settings = yaml.safe_load(file.read_text())
        for group in (settings, settings.get("train", {}), settings.get("text", {})):
            for key in group.keys() - {"name", "recipe_name", "train", "text"}:
                assert re.search(rf"[`.]{key}`", text), key


def test_models_an_embedder_and_a_signal_from_another_package(cli, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "docs" / "examples"), prepend=os.pathsep)
    monkeypatch.syspath_prepend(ROOT / "docs" / "examples")
    script = "\n".join(blocks("extending.md", "sh"))
    run_shell(script.replace("data=demo", "data=demo-tastes blend=false"))
    ranks = {hypersar.load(run).item_vectors().shape[1] for run in Path("runs/svd").glob("*rank*")}
    assert ranks == {4, 16}
    assert "no embedder 'letters'" in cli("recommend", "runs/letters").err
    assert (
        json.loads(Path("runs/smoothed/metrics.json").read_text())["test"]["all"]["recall@20"] > 0.2
    )
    names = run_python("extending.md")
    genres = names["catalogue"].set_index("item")["genre"]
    assert (genres[names["own"].recommend(query="bebop")["item"]] == "jazz").mean() >= 0.8
    assert names["svd"].item_vectors().shape[1] == 16
    assert names["spelt"].recommend(query="jazzers").attrs["guessed_words"] == ["jazzers"]
    names["model"].save("sequels")
    with_it = hypersar.load("sequels").ranker
    for ranker, is_found in ((with_it, True), (replace(with_it, rerankers={}), False)):
        assert ("book7-4" in list(Model(ranker).recommend("reader7")["item"])) == is_found
