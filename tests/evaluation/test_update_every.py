"""Evaluation as a shop that updates would serve."""

import json

import numpy as np
import pandas as pd
import pytest

from hypersar import HypersarError
from hypersar.data.demo import generate
from tests.helpers import quick_fit

LOG, ITEMS = generate()
LATER = LOG[LOG["time"] >= "2025-06-26"]


@pytest.fixture(scope="module")
def model():
    settings = {"data.target": ["purchase"]}
    return quick_fit(LOG.drop(LATER.index), items=ITEMS, model="counts", settings=settings)


def test_it_equals_scoring_and_updating_day_by_day(model, cli, tmp_path):
    days, current = [], model
    for _, rows in LATER.groupby(LATER["time"].dt.date):
        days.append(current.evaluate(rows)["all"])
        current = current.update(rows)
    wanted = np.average([day["ndcg@10"] for day in days], weights=[day["count"] for day in days])
    summary = model.evaluate(LATER[::-1], update_every="1d")
    assert summary["all"]["ndcg@10"] == pytest.approx(wanted)
    assert summary["all"]["count"] == (LATER["event"] == "purchase").sum()
    assert summary["updates"] == len(days) - 1
    assert wanted != pytest.approx(model.evaluate(LATER)["all"]["ndcg@10"])

    model.save(tmp_path / "model")
    LATER.to_csv(tmp_path / "later.csv", index=False)
    given = tmp_path / "model", tmp_path / "later.csv", "--against", tmp_path / "model"
    printed = json.loads(cli("evaluate", *given, "--update-every", "24h", "--json").out)
    assert printed["all"]["ndcg@10"] == pytest.approx(wanted)
    assert printed["against"]["difference"] == 0


@pytest.mark.parametrize("every", ["soon", "0d", "-1h", 1, "7", ""])
def test_a_bad_interval_is_refused(model, every):
    with pytest.raises(HypersarError, match="such as 1d"):
        model.evaluate(LATER, update_every=every)


def test_too_many_updates_and_rows_with_no_dates_are_refused(model):
    with pytest.raises(HypersarError, match="limit is 1,000"):
        model.evaluate(LOG, update_every="1s")
    with pytest.raises(HypersarError, match="need dates"):
        model.evaluate(LATER.drop(columns="time"), update_every=pd.Timedelta(days=1))
