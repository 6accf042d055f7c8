"""A plug-in model's options may have names that the config also uses."""

import json
from dataclasses import dataclass

import pytest

import hypersar
from hypersar.models.base import MODELS
from tests.helpers import random_log


@pytest.fixture
def given(monkeypatch):
    """Register the model `named`, and return the options that its fits receive."""
    popular, received = MODELS["popular"], []

    @dataclass
    class Options:
        smoothing: float = 0.001
        name: str = "ease"
        defaults: int = 1

    class Named(popular):
        options_type = Options

        def scorer(self):
            received.append((self.options.name, self.options.defaults))
            return super().scorer()

    monkeypatch.setitem(MODELS.known, "named", Named)
    return received


def test_fit_passes_options_called_name_and_defaults(given):
    model = hypersar.fit(random_log(), model="named")
    assert (model.ranker.about["model"], given[-1]) == ("named", ("ease", 1))
    hypersar.fit(random_log(), model="named", settings={"model.name": "x", "model.defaults": 2})
    assert given[-1] == ("x", 2)


def test_the_command_sweeps_resumes_and_reports_them(given, cli, tmp_path):
    job = "train", "-m", "data=demo-tastes", "signals=[]", "model=named", "model.name=x,y"
    assert cli(*job, f"out={tmp_path}").code == 0
    assert set(given) == {("x", 1), ("y", 1)}
    runs = [json.loads(path.read_text()) for path in tmp_path.glob("*/metrics.json")]
    assert [run["about"]["model"] for run in runs] == ["named", "named"]
    assert cli(*job, f"out={tmp_path}", "resume=true").err.count("already finished") == 2
    assert "model.name=y" in cli("report", tmp_path, "--format=csv").out
