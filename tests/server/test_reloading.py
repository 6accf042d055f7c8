"""Updates to the model of a running server."""

import json
import shutil
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest

import hypersar
from hypersar.server.reloading import Watched
from hypersar.server.schemas import RecommendBody
from scripts.common import serving
from tests.helpers import quick_fit, random_log
from tests.server.conftest import client, eventually

LATER = pd.Timestamp("2025-08-01")
NEW = {"item": "fresh", "title": "Zanzibar Quartet", "genre": "jazz", "mood": "dark", "price": 99}


def rows(*lines):
    return pd.DataFrame(lines, columns=["user", "item", "query"]).assign(
        time=LATER, event="purchase"
    )


def about(api):
    return api.get("/info").json()["models"][0]


@pytest.fixture
def live(shop, tmp_path):
    """A server of the shop's model, with a client and a way to publish another model."""
    shop.save(tmp_path)
    with serving(tmp_path, "--reload-every", 0.05) as server, client(server.url) as server.api:

        def publish(model):
            old = about(server.api)["version"]
            model.save(tmp_path)
            eventually(lambda: about(server.api)["version"] != old)
            return about(server.api)["version"]

        server.publish = publish
        yield server


def test_added_removed_and_forgotten_on_every_route(live, shop):
    def everything():
        """Ask each route for all that it could say of the new item."""
        post = {"k": 1000, "explain": True}
        asked = [
            ("recommend", {**post, "query": "zanzibar quartet"}),
            ("recommend", {**post, "query": "fresh", "include_seen": True}),
            ("recommend", {**post, "user": "7"}),
            ("recommend", {**post, "user": "newcomer", "include_seen": True}),
            ("recommend", {**post, "allow": ["fresh"], "where": {"price": {"min": 90}}}),
            ("similar", {**post, "item": "band-1"}),
            ("titles", {"items": ["fresh"]}),
            ("recent", {"user": "newcomer"}),
        ]
        answers = [api.post(route, json=body) for route, body in asked]
        answers += [api.get(f"/complete/titles?q={text}") for text in ("zanz", "fresh")]
        assert {answer.status_code for answer in answers} == {200}
        return ["Zanzibar Quartet" in answer.text for answer in answers]

    api, first = live.api, about(live.api)
    assert not any(everything())
    added = shop.update(items=pd.DataFrame([NEW]))
    live.publish(added)
    assert api.post("/recommend", json={"query": "zanzibar"}).json()["items"][0]["item"] == "fresh"
    alike = api.post("/similar", json={"item": "fresh", "explain": True}).json()["items"]
    assert alike[0]["attributes"]["genre"] == "jazz"
    assert about(api)["live_since"] > first["live_since"]

    # One person's query is not offered to others, however often they use it.
    searches = [(user, "fresh", "zanzibar live") for user in ("newcomer", "8", "9")]
    added = added.update(rows(*searches, *[("8", "band-1", "zanzibar secret")] * 5))
    live.publish(added)
    assert all(everything())
    assert api.get("/complete/queries?q=zanzibar").json() == ["zanzibar live"]
    assert api.get("/complete/users?q=newc").json() == ["newcomer"]
    assert api.get("/attributes").json()[2]["max"] == 99

    live.publish(removed := added.update(remove=["fresh"]))
    assert not any(everything())
    assert api.post("/similar", json={"item": "fresh"}).status_code == 404
    assert api.get("/complete/queries?q=zanzibar").json() == []
    assert api.get("/attributes").json()[2]["max"] < 99

    live.publish(removed.update(forget=["newcomer"]))
    assert api.get("/complete/users?q=newc").json() == []
    assert all(api.get("/complete/users").json())
    assert [about(api)[name] for name in ("users", "items")] == [first["users"], first["items"]]


def test_32_clients_through_20_updates_and_a_damaged_model(live, shop, tmp_path):
    models, done = {about(live.api)["version"]: shop}, threading.Event()
    process, memory = psutil.Process(live.process.pid), []

    def keep_asking(user):
        body, answers = {"user": str(user), "query": "jazz" * (user % 2)}, set()
        with client(live.url) as api:
            while not done.wait(0.25):
                answer = api.post("/recommend", json=body).raise_for_status()
                answers.add((answer.headers["Hypersar-Model"], answer.text))
        return body, answers

    def damage():
        version, manifest = about(live.api)["version"], tmp_path / "model.json"
        manifest.write_text(manifest.read_text().replace("arrays-", "lost-"))
        eventually(lambda: "is missing" in (about(live.api)["reload_error"] or ""))
        assert about(live.api)["version"] == version

    with ThreadPoolExecutor(32) as pool:
        jobs, model = [pool.submit(keep_asking, user) for user in range(1, 33)], shop
        try:
            for step in range(20):
                model = model.update(
                    rows(*((str(n), f"band-{step}", "jazz") for n in range(1, 33)))
                )
                models[live.publish(model)] = model
                memory.append(process.memory_info().rss)
                if step == 10:
                    damage()
        finally:
            done.set()
    versions = set()
    for body, answers in (job.result() for job in jobs):
        for version, text in answers:
            versions.add(version)
            assert json.loads(text)["items"] == models[version].recommend(**body).to_dict("records")
    assert len(versions) > 1
    assert about(live.api)["reload_error"] is None
    assert "Could not load the new model" in live.log.read_text()
    assert 'hypersar_model_reloads_total{model="0"} 20.0' in live.api.get("/metrics").text
    eventually(lambda: process.memory_info().rss < 1.1 * memory[2])


def test_an_old_model_is_let_go(shop, tmp_path):
    shop.save(tmp_path)
    watched = Watched(tmp_path)
    watched.live.served.recommend(RecommendBody(user="2", like=["jazz"], where={"genre": "jazz"}))
    old = weakref.ref(watched.live.served.model)
    assert not watched.refresh()
    shop.update(remove=["band-1"]).save(tmp_path)
    assert watched.refresh()
    assert old() is None


def test_a_copy_that_brings_the_manifest_first_and_a_link_that_moves(shop, shop_run, tmp_path):
    new, copy, link = (tmp_path / name for name in ("new", "copy", "link"))
    shop.update(remove=["band-1"]).save(new)
    shop.save(copy)
    link.symlink_to(copy)
    watched = Watched(link)
    first = watched.live.version
    shutil.copy(new / "model.json", copy)
    watched.refresh()
    assert (watched.live.version, bool(watched.error)) == (first, True)
    shutil.copytree(new, copy, dirs_exist_ok=True)
    watched.refresh()
    assert (watched.live.version != first, watched.error) == (True, None)
    link.unlink()
    watched.refresh()
    assert "no model" in watched.error
    link.symlink_to(shop_run)
    watched.refresh()
    assert (watched.live.folder.name, watched.error) == ("shop", None)


# For n = 1, 2, …: update a copy of the model, and die at the n-th operation on its files.
KILLER = """
import itertools, os, shutil, signal, sys
from hypersar.cli import main

def update(step):
    folder = shutil.copytree(sys.argv[1], f"{sys.argv[2]}/{step:03}")
    events = itertools.count(1)
    def count(event, arguments):
        if arguments and str(arguments[0]).startswith(folder) and next(events) == step:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(count)
    main(["update", folder, "--remove", "i1"])

update(0)
for step in itertools.count(1):
    if not os.fork():
        update(step)
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != -signal.SIGKILL:
        break
"""


def test_kill_9_at_any_point_of_an_update_leaves_a_model_that_opens(cli, tmp_path):
    quick_fit(random_log()).save(tmp_path / "first")
    subprocess.run([sys.executable, "-c", KILLER, tmp_path / "first", tmp_path], check=True)
    _, *killed, finished = sorted(tmp_path.glob("[0-9]*"))
    is_new = [
        "i1" not in set(hypersar.load(folder).recommend(k=1000)["item"])
        for folder in (*killed, finished)
    ]
    assert is_new == sorted(is_new)
    assert (is_new[0], is_new[-2]) == (False, True)
    # The next update is not held up by the lock or the drafts of the one that died.
    assert cli("update", killed[is_new.index(True) - 1], "--remove", "i2").code == 0
