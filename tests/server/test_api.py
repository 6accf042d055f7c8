import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from starlette.testclient import TestClient

import hypersar
from hypersar.data import demo
from hypersar.server.app import create_app
from hypersar.server.reloading import Watched
from hypersar.server.schemas import LIMITS
from tests.helpers import ROOT
from tests.server.conftest import TOKEN, client

REQUESTS = [
    {"user": "2"},
    {"user": "2", "query": "acid jazz zzqxv", "k": 3, "offset": 2},
    {"history": ["band-1", "band-2"], "dislike": ["mellow"], "like": ["rock"]},
    {"user": "nobody", "query": "r&b"},
    {},
]


@pytest.fixture
def api(url):
    with client(url) as opened:
        yield opened


@pytest.mark.parametrize("body", REQUESTS)
def test_http_the_command_and_python_agree(api, cli, shop_run, shop, body):
    flags = [
        f"-k{one}" if name == "k" else f"--{name}={one}"
        for name, value in body.items()
        for one in (value if isinstance(value, list) else [value])
    ]
    answer = api.post("/recommend", json=body).json()
    assert answer == json.loads(cli("recommend", shop_run, "--json", *flags).out)
    assert answer["items"] == shop.recommend(**body).to_dict("records")


def test_concurrent_clients_get_their_own_answers(api, shop):
    bodies = [{"user": str(n), "query": "jazz", "dislike": ["dark"]} for n in range(1, 129)]
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda body: api.post("/recommend", json=body).json(), bodies))
    for body, answer in zip(bodies, answers, strict=True):
        assert answer["items"] == shop.recommend(**body).to_dict("records")


@pytest.mark.parametrize(
    ("route", "asked"), [("recommend", {"user": "2"}), ("similar", {"item": "band-1"})]
)
def test_where_and_offset(api, route, asked):
    where = {"genre": ["jazz", "Folk"], "price": {"max": 30}, "in_stock": True}
    fitting = demo.generate()[1].query("genre in ('jazz', 'folk') and price <= 30 and in_stock")

    def items(**more):
        answer = api.post(f"/{route}", json={**asked, "where": where, **more}).json()
        return [one["item"] for one in answer["items"]]

    every = items(k=1000)
    assert {*every, "band-1"} == {*fitting["item"], "band-1"}
    assert items(k=5, offset=3) == every[3:8]
    assert items(offset=LIMITS["offset"], explain=True) == []


@pytest.mark.parametrize(
    ("route", "asked"), [("recommend", {"query": "jazz"}), ("similar", {"item": "band-1"})]
)
def test_rules_are_as_in_python_and_explained(api, shop, route, asked):
    rules = {
        "where": {"genre": {"not": ["metal"]}, "price": {"not": {"min": 40}, "min": 8}},
        "boost": [{"where": {"mood": "dark"}, "by": 50}],
        "group_by": "price",
        "diversity": 0.3,
        "dislike": ["banjo"],
        "facets": ["in_stock", "price"],
    }
    rules["pin"] = {shop.recommend(where=rules["where"], k=90)["item"].iloc[-1]: 2}
    answer = api.post(f"/{route}", json=asked | rules | {"explain": True}).json()
    wanted = getattr(shop, route)(**asked, **rules)
    assert [one["item"] for one in answer["items"]] == list(wanted["item"])
    assert answer["total"] == wanted.attrs["total"]
    assert answer["facets"] == json.loads(json.dumps(wanted.attrs["facets"]))
    assert answer["items"][1]["reasons"][0] == "Pinned to place 2"
    for one in answer["items"][2:]:
        is_boosted = one["attributes"]["mood"] == "dark"
        assert ("Lifted by a boost of ×50" in one["reasons"]) == is_boosted


def test_explained_items_say_which_answer_the_query(api, shop):
    answer = api.post("/recommend", json={"query": "gift card", "explain": True}).json()
    first, *others = answer["items"]
    assert (first["title"], first["matches"]) == ("Gift Card", ["gift", "card"])
    assert (first["answers"], others[-1]["answers"]) == (True, False)
    assert answer["matches"] == sum(one["answers"] for one in answer["items"])
    stock = demo.generate()[1].set_index("item")
    assert first["attributes"] == stock.loc[first["item"], ["price", "in_stock"]].to_dict()
    assert others[-1]["keyphrases"] == shop.keyphrases_of(others[-1]["item"])


def test_similar_completion_and_information(api, shop):
    similar = api.post("/similar", json={"item": " band-1 ", "k": 4}).json()["items"]
    assert similar == shop.similar("band-1", k=4).to_dict("records")
    assert api.post("/similar", json={"item": "no such"}).status_code == 404
    assert api.get("/complete/keyphrases?q=JAZZ").json()[0] == "jazz"
    assert api.get("/complete/queries?q=acid j").json()[0] == "acid jazz"
    assert api.get("/complete/users?q=2").json()[0] == "2"
    assert api.get("/complete/titles?q=amber fox").json()[0]["title"] == "The Amber Foxes"
    assert api.post("/keyphrases", json={"keyphrases": ["Jazz", "zzz"]}).json() == ["Jazz"]
    (model,) = api.get("/info").json()["models"]
    assert (model["name"], model["items"]) == ("shop", len(demo.generate()[1]))
    genre, _, price, _ = api.get("/attributes").json()
    assert genre["values"] == sorted(demo.GENRES)
    assert (price["min"], price["max"]) == (7.99, 43.99)


def test_a_users_latest_items_come_first(api, shop):
    log = demo.generate()[0][: shop.about["rows"]]
    wanted = log[(log["user"] == "2") & (log["event"] == "purchase")]["item"][::-1].unique()
    recent = api.post("/recent", json={"user": "2", "k": 4}).json()
    assert [one["item"] for one in recent["items"]] == list(wanted[:4])
    assert (recent["total"], recent["is_timed"]) == (len(wanted), True)
    assert api.post("/recent", json={"user": "nobody"}).json()["items"] == []


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"k": LIMITS["k"] + 1}, 422, LIMITS["k"]),
        ({"query": "a" * 1001}, 422, LIMITS["text_characters"]),
        ({"history": ["a"] * 10_001}, 422, LIMITS["history"]),
        ({"like": ["pop"] * 60, "dislike": ["dark"] * 60}, 422, LIMITS["critiques"]),
        ({"query": "a" * LIMITS["body_bytes"]}, 413, LIMITS["body_bytes"]),
        ({"offset": LIMITS["offset"] + 1}, 422, LIMITS["offset"]),
        ({"offset": -1}, 422, "offset"),
        ({"where": dict.fromkeys(map(str, range(21)), 1)}, 422, LIMITS["where_attributes"]),
        ({"where": {"genre": ["jazz"] * 1001}}, 422, LIMITS["where_values"]),
        ({"where": {"genre": "a" * 1001}}, 422, LIMITS["text_characters"]),
        ({"where": {"colour": "red"}}, 422, "genre, mood, price"),
        ({"where": {"price": {"most": 3}}}, 422, "most"),
        ({"where": {"price": {}}}, 422, "min, max or both"),
        ({"where": {"price": 10**400}}, 422, "price"),
        ({"where": {"genre": {"min": 3}}}, 422, "no range"),
        ({"where": {"genre": "\ud800"}}, 422, "genre"),
        ({"where": {"\ud800": 1}}, 422, "where"),
        ({"boost": [{"by": 2, "items": []}] * 21}, 422, LIMITS["boosts"]),
        ({"boost": [{"by": 2}]}, 422, "where"),
        ({"pin": {str(n): n for n in range(1, 1002)}}, 422, "1,000 pins"),
        ({"sort": "-"}, 422, "no attribute"),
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


@pytest.mark.parametrize("kind", ["cosine", "deep", "dot", "ease", "keyword", "tanh", "no log"])
def test_models_of_format_1_and_a_bare_catalogue_are_served(tmp_path, kind):
    folder = ROOT / "tests" / "storage" / "format1" / kind
    if kind == "no log":
        hypersar.fit(None, items=demo.generate()[1], verbose=False).save(folder := tmp_path)
    api = TestClient(create_app([Watched(folder)]))
    first = api.get("/complete/titles").json()[0]
    asked = {"history": [first["item"]], "query": "folk", "explain": True}
    assert len(api.post("/recommend", json=asked).json()["items"]) == 10
    assert api.post("/similar", json={"item": first["item"], "explain": True}).is_success
    assert api.post("/recent", json={"user": "u1"}).is_success
    for route in ("info", "attributes", "complete/users", "complete/queries?q=f", "metrics"):
        assert api.get(route).is_success


def test_a_streamed_body_is_limited_too(api):
    assert api.post("/recommend", content=(b" " * 10**5 for _ in range(21))).status_code == 413


def test_it_listens_and_answers_on_loopback_alone(api, url):
    assert url.startswith("http://127.0.0.1:")
    assert api.get("/health", headers={"Host": "localhost"}).status_code == 200
    assert api.get("/health", headers={"Host": "elsewhere.example"}).status_code == 400


def test_a_busy_port_gets_a_message(cli, shop_run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", shop_run, "--port", taken.getsockname()[1])
    assert (done.code, "another --port" in done.err) == (1, True)


def test_schemathesis_finds_no_server_error(locked, tmp_path):
    program = shutil.which("schemathesis", path=Path(sys.executable).parent)
    checks = "not_a_server_error,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", "20", "--seed", "0"]
    options += ["--header", f"Authorization: Bearer {TOKEN}", "--request-timeout", "120"]
    options += ["--suppress-health-check", "all"]
    done = subprocess.run(
        [program, "run", f"{locked.url}/openapi.json", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert "POST /recommend 200" in locked.log.read_text()
