"""`serve --workers`, from an install that has only what serving needs."""

import sys
import tomllib
from importlib import metadata
from types import SimpleNamespace

import psutil
from packaging.requirements import Requirement

from hypersar.cli import serve
from scripts.common import serving
from tests.helpers import ROOT, run_command
from tests.server.conftest import client, eventually
from tests.server.test_operation import figures

LINES = [
    one for one in (ROOT / "requirements-serving.txt").read_text().splitlines() if one[0] != "#"
]


def installed_by(lines):
    found, waiting = set(), list(map(Requirement, lines))
    while waiting:
        one = waiting.pop()
        if one.marker is None or one.marker.evaluate({"extra": ""}):
            found.add((distribution := metadata.distribution(one.name)).name)
            waiting += map(Requirement, distribution.requires or [])
    return found


def without_the_others(folder):
    """Return an environment in which no other distribution can be imported."""
    allowed = installed_by(LINES) | {"hypersar"}
    hidden = [
        name
        for name, owners in metadata.packages_distributions().items()
        if allowed.isdisjoint(owners) and name not in sys.stdlib_module_names
    ]
    assert {"torch", "transformers", "hydra"} < set(hidden)
    (folder / "sitecustomize.py").write_text(f"import sys; sys.modules |= dict.fromkeys({hidden})")
    return {"PYTHONPATH": str(folder)}


def test_the_list_has_the_projects_own_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    serve = project["optional-dependencies"]["serve"]
    assert set(serve) < set(LINES) < {*project["dependencies"], *serve}


def test_workers_answer_count_together_reload_and_end_together(demo_run, demo_model, tmp_path):
    environment, live = without_the_others(tmp_path), tmp_path / "live"
    run_command("update", demo_run, "--output", live, **environment)
    wanted = demo_model.recommend("2", "acid jazzz bebop")["item"].tolist()

    def ask():
        with client(server.url) as api:
            answer = api.post("/recommend", json={"user": "2", "query": "acid jazzz bebop"})
        return [one["item"] for one in answer.json()["items"]]

    with serving(live, "--workers=2", "--reload-every=0.1", **environment) as server:
        children = psutil.Process(server.process.pid).children()
        workers = [one for one in children if "spawn_main" in " ".join(one.cmdline())]
        assert len(workers) == 2
        for resting in workers:
            resting.suspend()
            assert ask() == wanted
            resting.resume()
        with client(server.url) as api:
            assert figures(api)["requests_total", "/recommend"] == 2
        run_command("update", live, "--remove", wanted[0], **environment)
        eventually(lambda: server.log.read_text().count("is live") == 2)
        assert wanted[0] not in ask()
        workers[0].kill()
        assert server.process.wait(20) == 1
        assert not workers[1].is_running()


def test_windows_refuses_several_workers_and_runs_one(cli, demo_run, monkeypatch):
    configs = []
    monkeypatch.setattr(serve, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(serve, "threadpool_limits", lambda *_: None)
    monkeypatch.setattr("uvicorn.Server.run", lambda server, _: configs.append(server.config))
    monkeypatch.setenv("WEB_CONCURRENCY", "4")
    refused = cli("serve", demo_run, "--port=0", "--workers=2")
    assert refused.code == 2
    assert "--workers must be 1 on Windows" in refused.err
    assert cli("serve", demo_run, "--port=0").code == 0
    assert [config.use_subprocess for config in configs] == [False]


def test_no_list_installs_faiss_on_macos():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for lines in (LINES, project["dependencies"]):
        (faiss,) = (Requirement(one) for one in lines if one.startswith("faiss"))
        assert faiss.marker.evaluate({"sys_platform": "linux"})
        assert not faiss.marker.evaluate({"sys_platform": "darwin"})
