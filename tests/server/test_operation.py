"""The token, the figures, the log and stopping."""

import mimetypes
import re
import signal
import socket
import sys
from contextlib import ExitStack, suppress

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient

from hypersar.server.app import FILES, create_app
from hypersar.server.guard import Access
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


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Forwarded", "X-Real-IP", "Via"])
def test_with_no_token_a_proxys_requests_are_refused(url, header):
    with client(url, headers={header: "192.0.2.1"}) as api:
        refusal = api.post("/recent", json={"user": "2"})
        assert (refusal.status_code, "HYPERSAR_TOKEN" in refusal.text) == (401, True)
        assert api.get("/health").is_success
    behind_a_gate = TestClient(create_app([], access=Access(is_open=True)))
    assert behind_a_gate.get("/info", headers={header: "192.0.2.1"}).is_success


def test_so_are_those_of_a_plain_nginx_and_a_proxys_name_needs_a_token(
    url, cli, tmp_path, monkeypatch
):
    with socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as connection:
        connection.sendall(b"GET /complete/users HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert b" 401 " in connection.recv(1000)
    monkeypatch.delenv("HYPERSAR_TOKEN", raising=False)
    assert "HYPERSAR_TOKEN" in cli("serve", tmp_path, "--allow-host", "shop.example").err


def test_the_metrics_token_opens_nothing_else():
    app = create_app([], access=Access(TOKEN, "scraper"))
    api = TestClient(app, headers={"Authorization": "Bearer scraper"})
    assert [api.get(path).status_code for path in ("/metrics", "/info")] == [200, 401]
    assert TestClient(app).get("/metrics").status_code == 401


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on another's open files")
def test_idle_connections_are_timed_out_and_do_not_use_up_the_open_files(shop_run):
    import resource

    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, usual)
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, usual[1]))
        server = stack.enter_context(serving(shop_run))
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, usual[1]), usual[1]))
        address = "127.0.0.1", server.port
        idle = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(1030)]
        idle[-1].sendall(b"GET /health HTTP/1.1\r\nHost: loc")
        with client(server.url) as api:
            assert api.get("/health").is_success
        for connection in idle[-2:]:
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""
        assert "Too many open files" not in server.log.read_text()
