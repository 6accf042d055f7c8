"""Planted logs in which order, repeats, trends or weights decide."""

import numpy as np
import pandas as pd
import pytest

import hypersar
from tests.helpers import checkerboard, found, quick_fit, train_table

SMALL = {"model.dim": 32, "train.max_epochs": 8}


def default_fit(rows, **settings):
    return quick_fit(rows, epochs=None, settings=SMALL | settings)


@pytest.fixture(scope="module")
def sequences():
    """After a then b comes x, and after b then a comes y. The rest is noise."""
    rng, rows = np.random.default_rng(0), []
    for user in range(600):
        noise = [f"n{n}" for n in rng.choice(40, rng.integers(1, 5), replace=False)]
        cut = rng.integers(len(noise) + 1)
        items = [*noise[:cut], *("abx", "bay")[user % 2], *noise[cut:]]
        rows += [(f"u{user}", item, time) for time, item in enumerate(items)]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


@pytest.fixture(scope="module")
def ordered(sequences):
    return default_fit(sequences)


def test_the_order_of_a_history_decides_the_next_item(ordered):
    assert found(ordered.recommend(history=["a", "b"], k=1)) == ["x"]
    assert found(ordered.recommend(history=["b", "a"], k=1)) == ["y"]


def test_a_session_is_ranked_as_a_stored_user_with_the_same_rows(ordered, sequences):
    for user, own in list(sequences.groupby("user")["item"])[:20]:
        assert found(ordered.recommend(history=own)) == found(ordered.recommend(user))
        assert found(ordered.recommend(history=[*own, "n1"])) == found(
            ordered.recommend(user, history=["n1"])
        )


def test_the_order_of_a_baskets_rows_in_the_file_does_not_matter(sequences):
    baskets = sequences.assign(time=sequences["time"] // 2)
    first, second = (quick_fit(rows, model="counts") for rows in (baskets, baskets[::-1]))
    assert all(first.recommend(f"u{n}").equals(second.recommend(f"u{n}")) for n in range(20))


def test_a_staple_is_recommended_again_and_a_one_off_is_not():
    rng, rows = np.random.default_rng(0), []
    for user in range(300):
        basket_of_kettle = rng.integers(6)
        for basket in range(6):
            items = [f"milk{user % 10}", f"n{rng.integers(60)}"]
            items += [f"kettle{user % 5}"] * int(basket == basket_of_kettle)
            rows += [(f"u{user}", item, basket) for item in items]
    model = default_fit(pd.DataFrame(rows, columns=["user", "item", "time"]))
    for user in range(20):
        best = found(model.recommend(f"u{user}"))
        assert (best[0], f"kettle{user % 5}" in best) == (f"milk{user % 10}", False)


@pytest.mark.parametrize("options", [{"epochs": None, "settings": SMALL}, {}, {"model": "counts"}])
@pytest.mark.parametrize("query", ["", "game"])
def test_last_weeks_hit_overtakes_last_years(options, query):
    rng = np.random.default_rng(0)
    planted = [
        ("old", 0, 30, 600),
        ("new", 358, 365, 150),
        *((f"n{n}", 0, 365, 40) for n in range(30)),
    ]
    rows = [(item, rng.uniform(*days)) for item, *days, count in planted for _ in range(count)]
    log = pd.DataFrame(rows, columns=["item", "day"]).assign(query=query)
    log["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(log.pop("day"), unit="D")
    log["user"] = rng.integers(1500, size=len(log))
    assert found(quick_fit(log, **options).recommend(query=query, k=1)) == ["new"]
    assert found(quick_fit(log.drop(columns="time"), **options).recommend(query=query, k=1)) == [
        "old"
    ]


@pytest.mark.parametrize("model", ["hypersar", "counts", "popular", "fm"])
def test_a_weight_changes_the_ranking(model):
    rows = [(f"u{n}", "viewed", "tea", 1) for n in range(60)]
    rows += [(f"v{n}", "bought", "tea", 10) for n in range(30)]
    rows += [(f"w{n}", f"n{n % 9}", "jam", 1) for n in range(90)]
    log = pd.DataFrame(rows, columns=["user", "item", "query", "weight"])
    for given, best in ((log, "bought"), (log.drop(columns="weight"), "viewed")):
        fitted = quick_fit(given, model=model, epochs=20)
        assert found(fitted.recommend(query="tea", k=1)) == found(fitted.recommend(k=1)) == [best]


def test_the_unit_of_weights_does_not_matter():
    plain, heavy = (quick_fit(checkerboard().assign(weight=weight)) for weight in (1, 1024))
    assert plain.recommend("u1", "odd").equals(heavy.recommend("u1", "odd"))


def test_an_item_rated_low_is_never_recommended_back(tmp_path):
    rows = pd.concat(
        [checkerboard().assign(rating=5), pd.DataFrame([{"user": "u2", "item": "i2", "rating": 1}])]
    )
    quick_fit(rows, settings={"data.min_rating": 3}).save(tmp_path)
    model = hypersar.load(tmp_path)
    assert "i2" not in found(model.recommend("u2", k=99, include_seen=True))
    assert found(model.recommend("u4", k=1)) == ["i4"]


def test_random_sequences_cannot_be_predicted(cli, tmp_path):
    """A row that saw its own future would be learnt at once, and ranked far above chance."""
    rng = np.random.default_rng(0)
    rows = [
        (u, item, t // 2) for u in range(500) for t, item in enumerate(rng.choice(200, 12, False))
    ]
    log = pd.DataFrame(rows, columns=["user", "item", "time"])
    metrics = train_table(cli, tmp_path, log, "model.order=true", "model.dim=32", "train.epochs=3")[
        1
    ]
    assert metrics["test"]["all"]["recall@20"] == pytest.approx(20 / 190, abs=0.04)
    assert metrics["history"][-1]["loss"] > 4.5
