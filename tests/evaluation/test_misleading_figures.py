"""Logs on which a figure could be wrong, missing, or true of nobody."""

import numpy as np
import pandas as pd
import pytest

import hypersar
from tests.helpers import SHARED, checkerboard, found, frame, needs_data, quick_fit, train_table

pytestmark = pytest.mark.usefixtures("_brief_reranker")
QUICK = ("train.max_epochs=4", "model.dim=16")


def by_taste(users=150, each=12, seed=0):
    rng = np.random.default_rng(seed)
    return frame(
        (f"u{user}", f"i{user % 10 + 10 * pick:03}", "")
        for user in range(users)
        for pick in rng.choice(20, each, replace=False)
    )


@needs_data("bestbuy")
def test_a_real_search_log_is_tested_on_thousands_of_later_rows(cli, tmp_path):
    log = pd.read_parquet(SHARED / "bestbuy" / "log.parquet").drop(columns="split")
    _, metrics, ranks = train_table(cli, tmp_path, log, "model=counts")
    assert len(ranks) > 3000
    assert (log["time"] < ranks["time"].min()).sum() == metrics["about"]["rows"]


def test_a_log_of_one_time_visitors_has_a_test_set(cli, tmp_path):
    log = frame((f"u{n // 2}", f"i{n % 30}", f"word{n % 30}x") for n in range(600))
    _, metrics, _ = train_table(cli, tmp_path, log, "model=counts")
    assert (metrics["split_by"], metrics["test"]["all"]["count"]) == ("row", 60)
    assert metrics["test"]["all"]["recall@1"] == 1


def test_a_log_with_nothing_to_hold_out_is_refused(cli, tmp_path):
    (tmp_path / "a.csv").write_text("user,item\na,x\n")
    done = cli("train", "data=table", f"data.path={tmp_path}/a.csv", f"out={tmp_path}/run")
    assert (done.code, "eval=none" in done.err) == (1, True)


def test_groceries_get_the_figure_that_is_served(cli, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"i{item if rng.random() < 0.8 else rng.integers(300)}", basket)
        for user in range(80)
        for staples in [rng.choice(300, 4, replace=False)]
        for basket in range(10)
        for item in staples
    ]
    log = pd.DataFrame(rows, columns=["user", "item", "time"])
    _, metrics, _ = train_table(cli, tmp_path, log, *QUICK)
    model, last = hypersar.load(tmp_path / "run"), log[log["time"] == 9]
    served = np.mean([row.item in found(model.recommend(row.user)) for row in last.itertuples()])
    assert metrics["test"]["rec"]["recall@10"] == pytest.approx(served)
    assert served > 0.7


def test_titles_and_the_popularity_fallback_are_in_the_figure(cli, tmp_path):
    items = pd.DataFrame({"item": ["new"], "title": ["Copper Kettle"]})
    usual = pd.concat([by_taste(), frame((f"u{n}", "hit", "") for n in range(99))])
    later = frame([("u1", "new", "kettle"), ("stranger", "hit", "")]).assign(split="test")
    log = pd.concat([usual.assign(split="train"), later])
    assert list(train_table(cli, tmp_path, log, *QUICK, items=items)[2]["rank"]) == [1, 1]


@pytest.mark.parametrize("rule", ["auto", "user-time", "row"])
def test_random_choices_given_twice_score_chance(cli, tmp_path, rule):
    picks = np.random.default_rng(0).integers([300, 400], size=(3900, 2))
    log = frame((f"u{user}", f"i{item}", "") for user, item in picks).assign(time=range(3900))
    twice = log.loc[log.index.repeat(2)]
    _, metrics, _ = train_table(cli, tmp_path, twice, *QUICK, f"data.split={rule}")
    assert metrics["test"]["all"]["recall@20"] == pytest.approx(20 / 400, abs=0.03)


def test_one_date_throughout_is_as_no_times(cli, tmp_path):
    log = by_taste().sort_values("item")
    plain = train_table(cli, tmp_path / "a", log, *QUICK)[1]
    dated = train_table(cli, tmp_path / "b", log.assign(time="2024-05-01"), *QUICK)[1]
    assert dated["test"] == plain["test"]
    assert dated["test"]["all"]["recall@20"] > 0.8


def test_one_user_with_most_of_the_rows_is_pointed_out(cli, tmp_path):
    robot = frame(("robot", f"r{n}", "") for n in range(4000))
    done, metrics, ranks = train_table(cli, tmp_path, pd.concat([by_taste(), robot]), "model=ease")
    by_user = (ranks["rank"] <= 20).groupby(ranks["user"], observed=True).mean().mean()
    assert "One user has 73% of these rows" in done.out
    assert f"{100 * by_user:.2f} as a mean over users" in done.out
    assert metrics["test"]["by_user"]["recall@20"] > 2 * metrics["test"]["all"]["recall@20"]


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("jsr", {"user": "u1", "query": "zzqxv"}),
        ("mf", {"history": ["new"]}),
        ("hypersar", {"history": ["new"]}),
    ],
)
def test_a_fallback_says_what_it_is(name, asked):
    log = pd.concat([checkerboard(), frame((f"v{n}", "hit", "") for n in range(50))])
    answer = quick_fit(log, model=name, items=pd.DataFrame({"item": ["new"]})).recommend(**asked)
    assert (answer["item"][0], answer.attrs["source"]) == ("hit", "popularity")


def test_a_run_says_whether_it_beats_counts(cli, tmp_path):
    untrained = train_table(
        cli, tmp_path / "a", by_taste(), "model=mf", "train.lr=1e-9", "train.epochs=1"
    )
    assert "mf does not beat counts on this log" in untrained[0].out
    alone = train_table(cli, tmp_path / "b", by_taste(), "model=counts")
    assert untrained[1]["counts"] == alone[1]["test"]
