import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from hypersar.server.schemas import LIMITS

REQUESTS = [
    {"user": "2"},
    {"user": "2", "query": "acid jazz zzqxv", "k": 3},
    {"history": ["band-1", "band-2"], "dislike": ["mellow"], "like": ["rock"]},
    {"user": "nobody", "query": "r&b"},
    {},
]


@pytest.fixture
def api(url):
    with httpx.Client(base_url=url, trust_env=False) as client:
        yield client


@pytest.mark.parametrize("body", REQUESTS)
def test_http_the_command_and_python_agree(api, cli, demo_run, demo_model, body):
    flags = [
        f"-k{one}" if name == "k" else f"--{name}={one}"
        for name, value in body.items()
        for one in (value if isinstance(value, list) else [value])
    ]
    answer = api.post("/recommend", json=body).json()
    assert answer == json.loads(cli("recommend", demo_run, "--json", *flags).out)
    assert answer["items"] == demo_model.recommend(**body).to_dict("records")


def test_concurrent_clients_get_their_own_answers(api, demo_model):
    bodies = [{"user": str(n), "query": "jazz", "dislike": ["dark"]} for n in range(1, 129)]
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda body: api.post("/recommend", json=body).json(), bodies))
    for body, answer in zip(bodies, answers, strict=True):
        assert answer["items"] == demo_model.recommend(**body).to_dict("records")


def test_reasons_name_query_words_and_the_persons_own_items(api, demo_model):
    own = list(demo_model.recommend(query="jazz", k=3)["item"])
    body = {"history": own, "query": "JAZZ", "explain": True, "k": 1}
    (first,) = api.post("/recommend", json=body).json()["items"]
    assert first["matches"] == ["jazz"]
    assert first["keyphrases"] == demo_model.keyphrases_of(first["item"])
    nearest = demo_model.similar(first["item"], k=2, allow=own)
    assert [near["item"] for near in first["near"]] == list(nearest["item"])


def test_similar_completion_and_information(api, demo_model):
    similar = api.post("/similar", json={"item": "band-1", "k": 4}).json()["items"]
    assert similar == demo_model.similar("band-1", k=4).to_dict("records")
    assert api.post("/similar", json={"item": "no such"}).status_code == 404
    assert api.get("/complete/keyphrases?q=JAZZ").json()[0] == "jazz"
    assert api.get("/complete/users?q=2").json()[0] == "2"
    assert [one["title"] for one in api.get("/complete/titles?q=amber fox").json()] == [
        "The Amber Foxes"
    ]
    assert [model["items"] for model in api.get("/info").json()["models"]] == [480, 481]


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"k": LIMITS["k"] + 1}, 422, LIMITS["k"]),
        ({"query": "a" * 1001}, 422, LIMITS["text_characters"]),
        ({"history": ["a"] * 10_001}, 422, LIMITS["history"]),
        ({"like": ["pop"] * 60, "dislike": ["dark"] * 60}, 422, LIMITS["critiques"]),
        ({"query": "a" * LIMITS["body_bytes"]}, 413, LIMITS["body_bytes"]),
        ({"dislike": ["melow"]}, 422, "mellow"),
        ({"qeury": "jazz"}, 422, "qeury"),
        ({"query": "\ud800"}, 422, "query"),
        ({"k": float("nan")}, 422, "k"),
        ({"model": 2}, 404, "no model 2"),
    ],
    ids=lambda value: str(value)[:20].encode("ascii", "replace").decode(),
)
def test_a_refusal_names_the_limit_or_the_cause(api, body, status, named):
    headers = {"Content-Type": "application/json"}
    answer = api.post("/recommend", content=json.dumps(body), headers=headers)
    assert answer.status_code == status
    assert str(named) in answer.json()["detail"]


def test_a_streamed_body_is_limited_too(api):
    assert api.post("/recommend", content=(b" " * 10**5 for _ in range(21))).status_code == 413


def test_it_listens_and_answers_on_loopback_alone(api, url):
    assert url.startswith("http://127.0.0.1:")
    assert api.get("/health", headers={"Host": "localhost"}).status_code == 200
    assert api.get("/health", headers={"Host": "elsewhere.example"}).status_code == 400


def test_a_busy_port_gets_a_message(cli, demo_run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", demo_run, "--port", taken.getsockname()[1])
    assert (done.code, "another --port" in done.err) == (1, True)


def test_schemathesis_finds_no_server_error(url, tmp_path):
    program = shutil.which("schemathesis", path=Path(sys.executable).parent)
    checks = "not_a_server_error,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", "30", "--seed", "0"]
    done = subprocess.run(
        [program, "run", f"{url}/openapi.json", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
