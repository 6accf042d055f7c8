from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hypersar.data.demo import generate_purchases
from hypersar.data.sources.table import from_frame
from hypersar.evaluation.replay import Replay
from hypersar.ranking.pipeline import run_one
from hypersar.ranking.request import Request
from hypersar.ranking.reranker import Reranker
from hypersar.training.augmentation import unseen_words
from hypersar.training.examples import Examples, examples_of, valid_examples
from hypersar.training.snapshots import snapshots
from hypersar.util.settings import DataSettings
from hypersar.util.sparse import one_hot
from tests.helpers import found, frame, quick_fit, train_table


def test_valid_teaches_the_reranker_what_the_priors_lack(cli, tmp_path):
    """Each kind of thing comes in four titles, and here people choose the wordiest."""
    syllables = [first + second for first in "bdfgklmnprst" for second in "aeiou"]
    kinds = [f"{first}{second}x" for first in syllables[:10] for second in syllables]
    titled = [(f"{kind}{n}", f"{kind} {'fine ' * (n + 1)}") for kind in kinds for n in range(4)]
    items = pd.DataFrame(titled, columns=["item", "title"])
    log = pd.DataFrame({"query": kinds, "item": [f"{kind}3" for kind in kinds]})
    log["split"] = ["train", "valid", "valid", "valid", "test"] * 120
    job = ("train.max_epochs=2", "model.dim=8")
    done, learnt, _ = train_table(cli, tmp_path / "a", log, *job, items=items)
    fixed = train_table(cli, tmp_path / "b", log, *job, "blend=false", items=items)[1]
    assert learnt["test"]["all"]["recall@1"] > 0.9 > 0.6 > fixed["test"]["all"]["recall@1"]
    gains = learnt["signal_gains"]["search"]
    assert gains["text"] > 0.1 > abs(gains["popularity"])
    assert "What each signal adds to search" in done.out


def test_hidden_words_have_no_clicks_of_their_own_and_keep_those_spelt_like_them():
    names = [f"colour{letter}" for letter in "abcdefghijklmnop"]
    rows = frame((f"u{n}", f"i{n % 16}", name) for n, name in enumerate(names * 3))
    ranker = replace(quick_fit(rows, settings={"model.dim": 8}).ranker, shows_seen=True)
    valid = Replay(ranker.log)
    numbers = np.arange(len(valid))
    (known,) = valid_examples(ranker, valid, numbers)
    hidden = Examples.joined(list(unseen_words(ranker, valid, numbers)))
    assert known.inputs.only(["clicks"]).values.any(axis=2).all()
    assert len(hidden) == len(known) == len(rows)
    assert not hidden.inputs.only(["clicks", "clicks by word", "searches"]).values.any()
    assert hidden.inputs.only(["clicks nearby"]).values.any(axis=2).all()


@pytest.mark.parametrize("query", ["", "jazz", "The Amber Anchors", "neon herons"])
def test_it_is_trained_on_just_what_it_is_served(monkeypatch, query):
    log, items = generate_purchases()
    ranker, served = quick_fit(log, items=items, epochs=1).ranker, []
    monkeypatch.setattr(Reranker, "__call__", lambda _, *given: served.append(given) or given[0])
    unused, request = Reranker(*[[]] * 7), Request("2", query)
    run_one(replace(ranker, rerankers={"rec": unused, "search": unused}), request)
    ((head, inputs),) = served
    shown = examples_of(ranker, [request], one_hot(head.items[:, 5], len(ranker.items)))
    assert (shown.inputs.names, shown.chosen.argmax()) == (inputs.names, 5)
    assert np.array_equal(shown.first, head.scores)
    assert np.array_equal(shown.inputs.values, inputs.values.astype(np.float16))


def test_an_item_that_the_fit_never_saw_comes_first_where_people_return_to_what_is_new():
    """Each article is read for three days, by people who come back to it."""
    rng, rows = np.random.default_rng(0), []
    for day in range(100):
        for user in rng.choice(80, 12, replace=False):
            article = f"a{day - rng.integers(3)}-{rng.integers(3)}"
            rows += [(f"u{user}", article, 24 * day + hour) for hour in range(rng.integers(1, 5))]
    log = pd.DataFrame(rows, columns=["user", "item", "time"])
    log["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(log["time"], unit="h")
    items = pd.DataFrame({"item": [f"later{n}" for n in range(50)]})
    model = quick_fit(log, items=items, epochs=None, settings={"train.max_epochs": 4})
    for user in (None, "u1"):
        assert found(model.recommend(user, history=["later7"], k=1)) == ["later7"]


def test_with_no_searches_in_the_log_the_best_seller_that_matches_is_at_the_top():
    rng = np.random.default_rng(0)
    kinds = ["mug", "lamp", "bag", "clock", "candle"]
    rows = [(f"{kind}{n}", f"{kind} {'nice ' * (n % 5)}no{n}") for kind in kinds for n in range(60)]
    items = pd.DataFrame(rows, columns=["item", "title"])
    sales = np.tile([40, *[1] * 3, 400, *[20] * 25, *[0] * 30], len(kinds))
    log = pd.DataFrame({"item": rng.permutation(np.repeat(items["item"], sales))})
    log["user"] = rng.integers(900, size=len(log))
    model = quick_fit(log, items=items, epochs=None, settings={"train.max_epochs": 4})
    for kind in kinds:
        best = found(model.recommend(query=kind))
        assert f"{kind}4" in best[:2]
        assert all(item.startswith(kind) and item in set(log["item"]) for item in best)


def test_each_valid_row_meets_counts_of_earlier_rows_alone():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) // 4, unit="D")
    rows = pd.DataFrame({"item": [f"i{n // 4}" for n in range(400)], "query": "tea", "time": days})
    log, is_valid = from_frame(rows, None, DataSettings()).log, np.arange(400) >= 200
    ranker = quick_fit(rows, model="counts").ranker
    views = list(snapshots(ranker, log, is_valid))
    assert (len(views), sum(len(valid.rows) for _, valid, _ in views)) == (14, 376)
    for view, valid, _ in views:
        counted = np.unique(view.signals.by_tag["clicks"].ever.indices)
        assert log.time[np.isin(log.item, counted)].max() < valid.rows.time.min()
