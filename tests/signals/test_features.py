"""Each signal's numbers against an answer worked out another way."""

from dataclasses import replace

import bm25s
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import hypersar
from hypersar.data.demo import generate_tastes
from hypersar.ranking.pipeline import run_one
from hypersar.ranking.request import Request
from hypersar.signals import neighbours
from hypersar.signals.feature import Feature
from hypersar.text.analyser import Analyser
from tests.helpers import quick_fit, random_log


def values_of(model, name, **request):
    items, ranked = np.arange(len(model.items))[None], run_one(model.ranker, Request(**request))
    (feature,) = model.ranker.signals.named([name])
    return pd.Series(ranked.candidates.hits[feature].at(items)[0], model.items.names)


def test_bm25_is_that_of_bm25s():
    items = generate_tastes()[1]
    items = items[["item"]].assign(title=items["title"] + " " + items["genre"] + " foxes" * 2)
    items.loc[::3, "title"] = "Amber " + items["title"].str[:14]
    index = bm25s.BM25(k1=1.2, b=0.75)
    index.index([list(Analyser().stems(title)) for title in items["title"]], show_progress=False)
    theirs = index.get_scores(["amber", "fox"])
    ours = values_of(hypersar.fit(None, items=items), "bm25", query="amber fox")[items["item"]]
    np.testing.assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-5)


def test_clicks_halve_with_each_half_life():
    days = pd.to_timedelta([0, 3, 6, 6] * 2 + [6], unit="D") + pd.Timestamp("2024-01-01")
    queries = ["Tea", "TEA", "tea", "jam"] * 2 + ["tea"]
    log = pd.DataFrame({"item": list("abccabccd"), "query": queries, "time": days})
    model = quick_fit(log, model="counts")
    recent, ever = (values_of(model, name, query="tea") for name in ("clicks, 3 days", "clicks"))
    # One person's click is no trend.
    assert list(recent[list("abcd")]) == pytest.approx(np.array([0.5, 1, 2, 0]) / 4.5)
    assert list(ever[list("abcd")]) == pytest.approx(np.array([2, 2, 2, 1]) / 8)


@pytest.mark.parametrize(("users", "items"), [(9, 14), (14, 9)])
def test_ease_is_each_items_ridge_regression_on_the_others(monkeypatch, users, items):
    monkeypatch.setattr(neighbours, "EASE_RIDGE", 2.0)
    ranker = quick_fit(random_log(users=users, items=items), model="counts").ranker
    x, wanted = ranker.histories.seen.toarray().astype(float), np.zeros((items, items))
    for item in range(items):
        rest = np.arange(items) != item
        wanted[rest, item] = Ridge(2, fit_intercept=False).fit(x[:, rest], x[:, item]).coef_
    np.testing.assert_allclose(
        ranker.signals.by_tag["neighbours"].ease.toarray(), wanted.clip(0), atol=1e-4
    )


def test_transitions_count_other_baskets_alone():
    rows = [
        ("u", "a", 0),
        ("u", "b", 0),
        ("u", "c", 1),
        ("u", "d", 2),
        ("v", "e", 0),
        ("v", "f", 1),
    ]
    model = quick_fit(pd.DataFrame(rows, columns=["user", "item", "time"]), model="counts")
    after, before = (
        values_of(model, name, history=[item])
        for name, item in (("follows recent", "a"), ("precedes recent", "c"))
    )
    assert list(after[after > 0].sort_values().index) == ["d", "c"]
    assert after["d"] / after["c"] == pytest.approx(0.5**0.5)
    assert set(before[before > 0].index) == {"a", "b"}


@pytest.mark.parametrize(("users", "items"), [(60, 300), (300, 60)])
def test_ease_goes_on_when_a_refit_or_an_update_outgrows_its_limit(monkeypatch, users, items):
    rows = random_log(rows=3000, users=users, items=items).assign(time=range(3000), query="")
    late = pd.DataFrame({"user": list("aabb"), "item": list("xyxy"), "time": 3000})
    monkeypatch.setattr(neighbours, "EASE_SIDE", 60)
    model = quick_fit(pd.concat([rows, late]), epochs=None, settings={"train.max_epochs": 1})
    assert "EASE" in model.ranker.rerankers["rec"].names
    for one in (model, model.update(late.assign(user=list("ccdd")))):
        assert values_of(one, "EASE", user="u1").any()
    assert quick_fit(pd.concat([rows, late])).ranker.signals.by_tag["neighbours"].ease is None


def test_a_feature_that_no_signal_declares_is_an_error(monkeypatch):
    ranker = quick_fit(random_log(), model="counts").ranker
    with pytest.raises(hypersar.HypersarError, match="declares the feature 'clikcs'"):
        run_one(replace(ranker, priors={"clikcs": 1}), Request("u1"))
    stray = {Feature("stray", ""): np.zeros((1, 1))}
    monkeypatch.setattr(neighbours.Neighbours, "retrieve", lambda *_: stray)
    with pytest.raises(hypersar.HypersarError, match="stray.*not a `Feature` in its `features`"):
        run_one(ranker, Request("u1"))
