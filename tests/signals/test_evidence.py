"""Each signal's numbers against an answer worked out another way."""

import bm25s
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import hypersar
from hypersar.data.demo import generate_tastes
from hypersar.ranking.path import score_one
from hypersar.ranking.request import Request
from hypersar.signals import neighbours
from hypersar.text.terms import stem, terms
from tests.helpers import quick_fit, random_log


def evidence(model, name, **request):
    items = np.arange(len(model.items))[None]
    values = score_one(model.ranker, Request(**request)).evidence[name].at(items)[0]
    return pd.Series(values, model.items.names)


def test_bm25_is_that_of_bm25s():
    items = generate_tastes()[1]
    items = items[["item"]].assign(title=items["title"] + " " + items["genre"] + " foxes" * 2)
    items.loc[::3, "title"] = "Amber " + items["title"].str[:14]
    index = bm25s.BM25(k1=1.2, b=0.75)
    index.index([list(map(stem, terms(title))) for title in items["title"]], show_progress=False)
    theirs = index.get_scores(["amber", "fox"])
    ours = evidence(hypersar.fit(None, items=items), "bm25", query="amber fox")[items["item"]]
    np.testing.assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-5)


def test_clicks_halve_with_each_half_life():
    days = pd.to_timedelta([0, 5, 10, 10] * 2 + [10], unit="D") + pd.Timestamp("2024-01-01")
    queries = ["Tea", "TEA", "tea", "jam"] * 2 + ["tea"]
    log = pd.DataFrame({"item": list("abccabccd"), "query": queries, "time": days})
    model = quick_fit(log, model="counts")
    recent, ever = (evidence(model, name, query="tea") for name in ("recent clicks", "clicks"))
    # One person's click is no trend.
    assert list(recent[list("abcd")]) == pytest.approx(np.array([0.5, 1, 2, 0]) / 4)
    assert list(ever[list("abcd")]) == pytest.approx(np.array([2, 2, 2, 1]) / 7.5)


@pytest.mark.parametrize(("users", "items"), [(9, 14), (14, 9)])
def test_regressed_neighbours_are_eases_positive_weights(monkeypatch, users, items):
    monkeypatch.setattr(neighbours, "EASE_RIDGE", 2.0)
    ranker = quick_fit(random_log(users=users, items=items), model="counts").ranker
    x, wanted = ranker.histories.seen.toarray().astype(float), np.zeros((items, items))
    for item in range(items):
        rest = np.arange(items) != item
        wanted[rest, item] = Ridge(2, fit_intercept=False).fit(x[:, rest], x[:, item]).coef_
    np.testing.assert_allclose(
        ranker.signals["neighbours"].regressed.toarray(), wanted.clip(0), atol=1e-4
    )


def test_after_and_before_count_other_moments_alone():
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
        evidence(model, name, history=[item]) for name, item in (("after", "a"), ("before", "c"))
    )
    assert list(after[after > 0].sort_values().index) == ["d", "c"]
    assert after["d"] / after["c"] == pytest.approx(neighbours.FADING)
    assert set(before[before > 0].index) == {"a", "b"}
