"""The examples in the docs run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import hypersar
from hypersar.util.files import CONF
from tests.helpers import ROOT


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
    run_shell("\n".join(blocks("tutorial.md", "sh")))
    genres = names["catalogue"].set_index("item")["genre"]
    assert (genres[names["found"]["item"]] == "jazz").mean() >= 0.8
    assert len(Path("rankings.csv").read_text().splitlines()) == 1 + 2 * 10


def test_serving_from_faiss(demo_run):
    hypersar.load(demo_run).save("runs/demo")
    run_shell(next(block for block in blocks("scale.md", "sh") if "hypersar export" in block))
    names = run_python("scale.md")
    wanted = names["model"].recommend("2", "acid jazz", include_seen=True)
    assert list(names["best"]["item"]) == list(wanted["item"])


@pytest.mark.parametrize(("word", "runs"), [("optuna", 4), ("joblib", 2)])
def test_the_sweeps(word, runs):
    run_shell(next(block for block in blocks("experiments.md", "sh") if word in block))
    assert len(list(Path("runs").glob("*/*/metrics.json"))) == runs


def test_every_setting_is_explained():
    text = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    for file in [*(CONF / "model").glob("*.yaml"), CONF / "recipe" / "paper.yaml"]:
        settings = yaml.safe_load(file.read_text())
        for group in (settings, settings.get("train", {}), settings.get("text", {})):
            for key in group.keys() - {"name", "recipe_name", "train", "text"}:
                assert re.search(rf"[`.]{key}`", text), key
