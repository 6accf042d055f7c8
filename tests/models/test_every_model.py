"""One suite for every model in `conf/model/`."""

import functools

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.util.files import CONF
from tests.helpers import checkerboard, frame, needs_cuda, quick_fit, random_log

MODELS = sorted(path.stem for path in (CONF / "model").glob("*.yaml"))
IMPERSONAL, QUERY_BLIND = {"popular", "bm25"}, {"mf", "lightgcn", "plrec"}
every_model = pytest.mark.parametrize("name", MODELS)
personal = pytest.mark.parametrize("name", [name for name in MODELS if name not in IMPERSONAL])


@functools.cache
def fitted(name, device="cpu"):
    settings = {"model.rank": 2} if name == "plrec" else {}
    return quick_fit(checkerboard(), model=name, epochs=6, settings=settings, device=device)


def parities(ranking):
    return {int(item[1:]) % 2 for item in ranking["item"]}


@personal
def test_each_user_gets_their_one_missing_item(name):
    assert all(fitted(name).recommend(f"u{n}", k=1)["item"][0] == f"i{n}" for n in range(40))


@needs_cuda
@personal
def test_a_gpu_learns_the_same(name):
    model = fitted(name, "cuda")
    assert model.about["device"] == "cuda"
    assert all(model.recommend(f"u{n}", k=1)["item"][0] == f"i{n}" for n in range(40))


@personal
def test_a_history_stands_in_for_a_user(name):
    found = fitted(name).recommend(history=["i1", "i3", "i5", "i7"], k=5)
    assert (parities(found), found.attrs["source"]) == ({1}, "history")


@every_model
def test_a_query_steers_the_ranking_or_is_reported_unused(name):
    # Users have no taste here, so only the query tells which item they pick.
    picks = np.random.default_rng(0).integers(40, size=(1200, 2))
    rows = frame((f"u{user}", f"i{item}", ("even", "odd")[item % 2]) for user, item in picks)
    model = quick_fit(rows, model=name, epochs=6)
    for parity, query in enumerate(("even", "odd")):
        found = model.recommend(query=query, k=5)
        if name in QUERY_BLIND:
            assert (found.attrs["unknown_words"], found.attrs["source"]) == ([query], "popularity")
        else:
            assert parities(found) == {parity}


@every_model
def test_similar_items_have_the_same_parity(name):
    assert parities(fitted(name).similar("i2", k=5)) == {0}


@every_model
def test_a_loaded_model_ranks_as_the_saved_one(name, tmp_path):
    fitted(name).save(tmp_path)
    for request in ({"user": "u1", "query": "even"}, {"history": ["i4"]}, {}):
        pd.testing.assert_frame_equal(
            hypersar.load(tmp_path).recommend(**request), fitted(name).recommend(**request)
        )


@every_model
def test_the_same_seed_gives_the_same_model(name):
    first, second = (quick_fit(random_log(), model=name, epochs=1) for _ in range(2))
    assert first.recommend("u1", "rock", include_seen=True).equals(
        second.recommend("u1", "rock", include_seen=True)
    )


@every_model
@pytest.mark.parametrize("query", ["", "rock"])
def test_a_tiny_log_of_one_kind_gives_a_usable_model(name, query):
    rows = frame([("a", "x", query), ("a", "y", query), ("b", "x", query)])
    model = quick_fit(rows, model=name, items=pd.DataFrame({"item": ["z"], "title": ["Z"]}))
    for asked in ("", "rock"):
        assert np.isfinite(model.recommend("b", asked)["score"]).sum() == 2


@every_model
def test_a_log_with_no_users_gives_a_usable_model(name):
    model = quick_fit(random_log().drop(columns="user"), model=name)
    for query in ("", "rock", "\ud800"):
        assert np.isfinite(model.recommend(query=query, history=["i1"])["score"]).sum() == 10
