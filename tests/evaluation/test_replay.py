"""A reported rank is the place that `recommend` gives the item."""

import json

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.data.demo import generate_purchases
from hypersar.evaluation.metrics import NOT_RANKED
from tests.helpers import train_table
from tests.models.test_every_model import MODELS

pytestmark = pytest.mark.usefixtures("_brief_reranker")
QUICK = {"hypersar": ["train.max_epochs=2", "model.dim=16"]}


def shop(repeats=True):
    """Titles, searches by title, anonymous rows, tied times, and if asked repeats."""
    log, items = generate_purchases()
    log = log[(log["user"] == "") | (log["user"].str.len() < 3)].reset_index(drop=True)
    by_title = log.index % 7 == 0
    log.loc[by_title, "query"] = log["item"].map(items.set_index("item")["title"])
    log = log.assign(time=log["time"].dt.floor("3min"))
    log = log if repeats else log[~log["item"].str.startswith("supply")]
    cuts = log["time"].quantile([0.65, 0.9], "lower").tolist()
    parts = np.select([log["time"] < cut for cut in cuts], ["train", "valid"], "test")
    return log.assign(split=parts), items


def served_ranks(model, log, unfitted):
    later, ranks = log[log["split"].isin(unfitted) & (log["user"] != "")].to_dict("records"), []
    for row in log[log["split"] == "test"].itertuples():
        earlier = (one for one in later if one["user"] == row.user and one["time"] < row.time)
        history = [{"item": one["item"], "time": one["time"]} for one in earlier]
        shown = model.recommend(row.user, row.query, history=history, k=1000)["item"].tolist()
        ranks.append(shown.index(row.item) + 1 if row.item in shown else NOT_RANKED)
    return ranks


@pytest.mark.parametrize(
    ("name", "repeats", "overrides"),
    [
        *((name, number % 2 == 0, []) for number, name in enumerate(MODELS)),
        ("hypersar", True, ["model.order=true", "refit=false"]),
        ("hypersar", False, ["model.order=false"]),
        ("hypersar", True, ["recipe=paper", "train.epochs=2"]),
    ],
)
def test_each_reported_rank_is_the_served_one(cli, tmp_path, name, repeats, overrides):
    log, items = shop(repeats)
    quick = QUICK.get(name, ["train.epochs=2"])
    _, metrics, ranks = train_table(
        cli, tmp_path, log, f"model={name}", *quick, *overrides, items=items
    )
    model = hypersar.load(tmp_path / "run")
    unfitted = ["valid", "test"] if "refit=false" in overrides else ["test"]
    assert metrics["shows_seen"] == repeats
    assert list(ranks["rank"]) == served_ranks(model, log, unfitted)
    if unfitted == ["test"]:
        assert model.evaluate(log[log["split"] == "test"]) == metrics["test"]


@pytest.mark.parametrize("name", MODELS)
def test_scrambling_later_rows_changes_no_earlier_rank(cli, tmp_path, name):
    log, items = shop()
    test = log[log["split"] == "test"]
    later = test.index[test["time"] > test["time"].median()]
    scrambled = log.copy()
    for seed, column in enumerate(("user", "item", "query")):
        scrambled.loc[later, column] = np.random.default_rng(seed).permutation(
            log.loc[later, column]
        )
    job = (f"model={name}", *QUICK.get(name, ["train.epochs=1"]))
    first, second = (
        train_table(cli, tmp_path / folder, rows, *job, items=items)[2]["rank"]
        for folder, rows in (("a", log), ("b", scrambled))
    )
    is_earlier = ~test.index.isin(later)
    assert list(first[is_earlier]) == list(second[is_earlier])
    assert list(first[~is_earlier]) != list(second[~is_earlier])


def test_the_command_evaluates_rows_with_unknown_users_and_items(
    cli, demo_run, demo_model, tmp_path
):
    best = demo_model.recommend(query="jazz")["item"][0]
    rows = pd.DataFrame({"user": ["nobody", "2"], "item": [best, "no-such"], "query": ["jazz", ""]})
    rows.to_csv(tmp_path / "later.csv", index=False)
    summary = json.loads(cli("evaluate", demo_run, tmp_path / "later.csv", "--json").out)
    assert summary == demo_model.evaluate(rows)
    assert summary["slices"]["new_user"]["recall@1"] == 1
    assert summary["slices"]["new_item"]["recall@20"] == 0
    assert "new_item" in cli("evaluate", demo_run, tmp_path / "later.csv").out
