"""The nightly job lets a sound model go live, and stops a broken one, on busy and quiet nights."""

import errno
import json
import os

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.api.gate import judge
from hypersar.data.demo import generate_purchases
from tests.helpers import found, listed_items, quick_fit, readable

LOG, ITEMS = generate_purchases()
EARLY, TODAY = LOG[:-600], LOG[-600:]
SHUFFLED = EARLY.assign(item=EARLY["item"].sample(frac=1, random_state=0).to_numpy())
GONE = list(EARLY["item"].value_counts().index[:40:2])
ON_SALE = ITEMS[~ITEMS["item"].isin(GONE)]
FEW_PEOPLE = TODAY[TODAY["user"].isin(TODAY["user"][TODAY["user"] != ""].unique()[:13])]


@pytest.fixture(scope="module")
def model():
    return quick_fit(EARLY, items=ITEMS)


@pytest.fixture
def live(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("live")
    return tmp_path / "live"


def gate(cli, new, rows):
    new.save("new")
    rows.to_csv("today.csv", index=False)
    done = cli("evaluate", "new", "today.csv", "--against", "live", "--json")
    return done.code, json.loads(done.out)


def test_a_fit_shows_only_what_its_catalogue_lists_and_says_so(cli, tmp_path, warned):
    assert set(listed_items(quick_fit(EARLY, items=ON_SALE))) == set(ON_SALE["item"])
    assert any("20 of the log's" in text and "will not show" in text for text in warned)
    EARLY.to_csv(tmp_path / "log.csv", index=False)
    ON_SALE.to_csv(tmp_path / "items.csv", index=False)
    paths = [f"data.path={tmp_path}/log.csv", f"data.items={tmp_path}/items.csv"]
    assert cli("train", "data=table", *paths, "model=counts", f"out={tmp_path}/run").code == 0
    assert not set(GONE) & set(found(hypersar.load(tmp_path / "run").recommend(k=999)))


def test_a_catalogue_of_part_of_the_log_withdraws_nothing_and_says_so(warned):
    model = quick_fit(EARLY, items=ITEMS[:50], model="counts")
    assert set(listed_items(model)) >= set(EARLY["item"])
    assert any("Unlisted items are shown too" in text for text in warned)


@pytest.mark.parametrize("times", [EARLY["time"], range(len(EARLY))], ids=["dates", "numbers"])
def test_a_catalogue_is_whole_if_it_has_the_recent_items_however_many_have_gone(times):
    old = EARLY[:8000].assign(item=[f"gone-{n % 2000}" for n in range(8000)])
    model = quick_fit(
        pd.concat([old, EARLY[8000:]]).assign(time=times), items=ITEMS, model="counts"
    )
    assert set(listed_items(model)) == set(ITEMS["item"])


@pytest.mark.parametrize("fitted_on", [ON_SALE, ITEMS, None], ids=["same", "older", "none"])
def test_a_fit_equals_itself_once_live_though_items_were_discontinued(fitted_on):
    fit = quick_fit(EARLY, items=fitted_on, model="counts")
    live = fit.update(catalogue=ON_SALE) if fitted_on is not None else fit.update(remove=GONE)
    for first, second in ((fit, live), (live, fit)):
        assert first.evaluate(TODAY, against=second)["against"]["interval"] == [0, 0]


def test_a_fit_equals_itself_once_it_has_had_hourly_updates(model):
    assert model.evaluate(TODAY, against=model.update(TODAY[:400]))["against"]["interval"] == [0, 0]


@pytest.mark.parametrize("rows", [TODAY[:0], FEW_PEOPLE, TODAY], ids=["quiet", "few", "busy"])
def test_an_equal_model_passes_and_one_fitted_on_shuffled_items_does_not(cli, live, rows):
    code, summary = gate(cli, quick_fit(EARLY, items=ITEMS, seed=1), rows)
    assert (code, summary["is_worse"], "latest_rows" in summary) == (0, False, rows is not TODAY)
    code, summary = gate(cli, quick_fit(SHUFFLED, items=ITEMS), rows)
    assert (code, summary["is_worse"]) == (1, True)


def test_a_quiet_night_checks_a_log_with_no_times_and_says_what_it_did(cli, live):
    quick_fit(EARLY.drop(columns="time"), items=ITEMS).save("live")
    assert gate(cli, quick_fit(SHUFFLED.drop(columns="time"), items=ITEMS), TODAY[:0])[0] == 1
    done = cli("evaluate", "live", "today.csv", "--against", "live")
    assert (done.code, "+0.00 ± 0.00 points against it" in done.out) == (0, True)


@pytest.mark.parametrize(
    "log",
    [
        EARLY.assign(time=EARLY["time"].dt.to_period("M").dt.start_time),
        EARLY[EARLY["user"].isin(map(str, range(1, 41)))],
    ],
    ids=["few dates", "few customers"],
)
def test_a_quiet_night_checks_a_small_shop_too(cli, live, log):
    def goes_live(rows, seed):
        code = gate(cli, quick_fit(rows, items=ITEMS, seed=seed), TODAY[:0])[0]
        return code == 0 and cli("update", "new", "--output", "live").code == 0

    quick_fit(log, items=ITEMS).save("live")
    assert goes_live(log, seed=1)
    assert not goes_live(log.assign(item=log["item"].sample(frac=1, random_state=0).values), seed=0)
    assert gate(cli, hypersar.load("live"), TODAY[:0])[1]["latest_rows"]["against"]["people"] >= 20


def test_a_log_that_has_gained_dates_passes_and_is_said_to_be_unchecked(cli, live, model):
    quick_fit(EARLY.drop(columns="time"), items=ITEMS).save("live")
    assert gate(cli, model, TODAY[:0])[0] == 0
    assert "unchecked" in cli("evaluate", "new", "today.csv", "--against", "live").out


def test_an_item_that_only_new_rows_name_gets_a_warning(model, warned):
    model.update(TODAY[:1].assign(item="ghost"))
    assert warned == ["1 new items are shown with no title until a catalogue has them."]


@pytest.mark.parametrize("people", [13, 30, 300])
def test_fewer_than_one_in_a_hundred_equal_models_are_refused(people):
    rng, refused = np.random.default_rng(people), 0
    users = np.repeat(np.arange(people), rng.geometric(0.2, people)).astype(str)
    for _ in range(400):
        skill = rng.lognormal(3, 1, (2, people))[:, users.astype(int)]
        ranks = (
            pd.DataFrame({"user": users, "rank": rng.geometric(1 / (1 + one))}) for one in skill
        )
        refused += judge(*ranks)["is_worse"]
    assert refused < 4


def test_a_catalogue_that_is_cut_at_a_line_end_is_refused(cli, live):
    ITEMS[: int(0.87 * len(ITEMS))].to_csv("cut.csv", index=False)
    done = cli("update", live, "--catalogue", "cut.csv")
    assert (done.code, "the end of the earlier catalogue" in done.err) == (1, True)
    quick_fit(EARLY, items="cut.csv", model="counts").save("nightly")
    assert cli("update", "nightly", "--output", live).code == 1

    ITEMS.sample(frac=0.87, random_state=0).to_csv("items.csv", index=False)
    assert cli("update", live, "--catalogue", "items.csv").code == 0
    pd.read_csv("items.csv")[:-10].to_csv("cut.csv", index=False)
    assert cli("update", live, "--catalogue", "cut.csv").code == 1
    assert cli("update", live, "--catalogue", "cut.csv", "--force").code == 0


def test_a_removed_item_stays_withdrawn_through_rollbacks_until_it_is_listed_again(
    cli, live, model
):
    def is_listed():
        return "band-9" in listed_items(hypersar.load(live))

    cli("update", live, "--remove", "band-9")
    for _ in range(2):
        assert (cli("rollback", live).code, is_listed()) == (0, False)
    model.save("copy")
    assert (cli("update", "copy", "--output", live).code, is_listed()) == (0, False)
    ITEMS.to_csv("items.csv", index=False)
    cli("update", live, "--catalogue", "items.csv")
    cli("update", live, "--remove", "band-1")
    assert (cli("rollback", live).code, is_listed()) == (0, True)


@pytest.mark.parametrize("change", [("--rows", "today.csv"), ("--forget", "2")])
@pytest.mark.parametrize("has_links", [True, False])
def test_a_disk_that_fills_at_any_point_leaves_the_model_and_a_rollback(
    cli, live, monkeypatch, change, has_links
):
    TODAY.to_csv("today.csv", index=False)
    cli("update", live, "--remove", "band-9")
    before, fsync = readable(live / ".previous"), os.fsync
    manifest, files = (live / "model.json").read_bytes(), sorted(live.iterdir())

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if not has_links:
        monkeypatch.setattr(os, "link", full)
    for room in range(20):
        writes = iter([fsync] * room)
        monkeypatch.setattr(os, "fsync", lambda file, left=writes: next(left, full)(file))
        if (done := cli("update", live, *change)).code == 0:
            break
        assert "No space" in done.err
        assert ((live / "model.json").read_bytes(), sorted(live.iterdir())) == (manifest, files)
        assert hypersar.load(live / ".previous").about["rows"]
    assert (room > 2, done.code) == (True, 0)
    assert readable(live / ".previous") != before
    assert "band-9" not in listed_items(hypersar.load(live / ".previous"))
