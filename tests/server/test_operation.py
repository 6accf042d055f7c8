"""The token, the figures, the log and stopping."""

import mimetypes
import re
import signal
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient

from hypersar.server.app import FILES, create_app
from scripts.common import serving
from tests.server.conftest import TOKEN, client, eventually

BEARER = {"Authorization": f"Bearer {TOKEN}"}


def figures(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {
        (sample.name.removeprefix("hypersar_"), *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.mark.parametrize("given", [None, "Bearer", "Bearer wrong", TOKEN, b"Bearer \xe9"])
def test_only_health_and_the_pages_files_answer_without_the_token(locked, given):
    with client(locked.url, headers={"Authorization": given} if given else {}) as api:
        paths = api.get("/openapi.json", headers=BEARER).json()["paths"]
        routes = [(method, path) for path, methods in paths.items() for method in methods]
        assert {"/recommend", "/metrics", "/info"} < paths.keys()
        for method, path in [*routes, ("get", "/openapi.json"), ("get", "/page/missing.js")]:
            status = api.request(method, path, json={}).status_code
            assert status == (200 if path == "/health" else 401), path
        assert {api.get(path).status_code for path in FILES} == {200}
        assert api.post("/recommend", json={}, headers=BEARER).status_code == 200


@pytest.mark.parametrize("token", ["", "  "])
def test_beyond_loopback_it_needs_a_token(cli, tmp_path, monkeypatch, token):
    monkeypatch.setenv("HYPERSAR_TOKEN", token)
    refused = cli("serve", tmp_path, "--host", "0.0.0.0")
    assert refused.code == 1
    assert re.search("HYPERSAR_TOKEN.*--no-auth", refused.err)
    # These get as far as looking for the model.
    assert "no model in" in cli("serve", tmp_path, "--host", "0.0.0.0", "--no-auth").err
    monkeypatch.setenv("HYPERSAR_TOKEN", TOKEN)
    assert "no model in" in cli("serve", tmp_path, "--host", "0.0.0.0").err
    monkeypatch.setenv("HYPERSAR_TOKEN", "clé")
    assert "ASCII" in cli("serve", tmp_path).err


def test_metrics_count_requests_errors_and_searches_that_found_nothing(locked):
    with client(locked.url, headers=BEARER) as api:
        before = figures(api)
        for body in ({"query": "jazz"}, {"query": "xqzvbnm"}, {"user": "2"}, {"k": 0}):
            api.post("/recommend", json=body)
        api.get("/coined-by-a-client")
        after = figures(api)
    gained = {key: value - before.get(key, 0) for key, value in after.items()}
    assert gained["requests_total", "/recommend"] == 4
    assert gained["request_duration_seconds_count", "/recommend"] == 4
    assert gained["errors_total", "/recommend", "422"] == 1
    assert gained["errors_total", "404", "other"] == 1
    assert (gained["searches_total", "0"], gained["searches_no_match_total", "0"]) == (2, 1)
    assert gained["model_age_seconds", "0"] > 0


def test_the_access_log_has_no_token_and_nothing_that_was_typed(locked):
    with client(locked.url, headers=BEARER) as api:
        api.put("/complete/users?q=someone-private")
    eventually(
        lambda: re.search(r"127.0.0.1 PUT /complete/users 405 \S+ ms", locked.log.read_text())
    )
    assert not re.search(f"someone-private|{TOKEN}", locked.log.read_text())


def test_sigterm_finishes_a_request_and_does_not_wait_for_a_stalled_one(shop_run):
    head = b"POST /recommend HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    head += b"Content-Length: 2\r\nExpect: 100-continue\r\n\r\n"
    with serving(shop_run) as server:
        address = "127.0.0.1", server.port
        with (
            socket.create_connection(address) as busy,
            socket.create_connection(address) as stalled,
        ):
            for connection in (busy, stalled):
                connection.sendall(head)
                assert b" 100 " in connection.recv(1000)
            server.process.terminate()
            busy.sendall(b"{}")
            assert b" 200 " in busy.recv(1000)
            assert server.process.wait(120) == -signal.SIGTERM
        assert "POST /recommend" not in server.log.read_text()


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("app.js")[0] == "text/plain"
    answer = TestClient(create_app([])).get("/page/app.js")
    assert answer.headers["content-type"].startswith("text/javascript")
