"""Event types and visits, as they are read, split and updated."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hypersar
from hypersar import HypersarError
from hypersar.data.demo import generate, generate_purchases
from hypersar.data.sources.table import from_frame
from hypersar.data.split import TEST, TRAIN, VALID
from hypersar.text.anonymity import shared_queries
from hypersar.util.settings import DataSettings
from tests.helpers import found, quick_fit, readable

LOG, ITEMS = generate()
TARGET = {"data.target": ["purchase"]}


def random_events(seed, rows=600):
    rng = np.random.default_rng(seed)
    log = pd.DataFrame({"user": rng.integers(12, size=rows), "item": rng.integers(30, size=rows)})
    return log.assign(time=rng.integers(200, size=rows), event=rng.choice(["view", "buy"], rows))


@pytest.fixture(scope="module")
def counts():
    return quick_fit(LOG[:12_000], items=ITEMS, model="counts", settings=TARGET)


@given(st.integers(0, 999), st.sampled_from(["time", "last", "user-time", "pair", "row"]))
def test_a_view_before_a_held_out_purchase_is_evidence_and_one_after_is_held_out(seed, rule):
    log = random_events(seed)
    log["part"] = from_frame(log, None, DataSettings(target=["buy"], split=rule)).part
    bought, viewed = log[log["event"] == "buy"], log[log["event"] == "view"]
    alone = from_frame(bought.drop(columns="event"), None, DataSettings(split=rule)).part
    assert rule in ("pair", "row") or list(bought["part"]) == list(alone)
    pairs = viewed.merge(bought, on=["user", "item"], suffixes=("", "_bought"))
    is_later = pairs["time"] >= pairs["time_bought"]
    assert (pairs["part"] >= pairs["part_bought"])[is_later].all()
    assert (pairs["part"] < pairs["part_bought"])[~is_later].any()


def test_a_split_column_gives_the_target_and_valid_is_drawn_from_that():
    log = random_events(0, 3000).drop(columns="time").drop_duplicates()
    log["split"] = np.where((log["event"] == "buy") & (log["item"] < 3), "test", "train")
    dataset = from_frame(log, None, DataSettings())
    assert dataset.log.events.target == ["buy"]
    assert set(dataset.part[log["event"] == "view"]) == {TRAIN}
    assert set(dataset.part[log["event"] == "buy"]) == {TRAIN, VALID, TEST}


def test_a_view_after_a_test_purchase_is_held_out_whatever_the_split_column_says():
    log = pd.DataFrame({"user": "a", "item": "x", "time": [1, 2, 3]})
    log = log.assign(event=["view", "buy", "view"], split=["train", "test", "train"])
    assert list(from_frame(log, None, DataSettings()).part) == [TRAIN, TEST, TEST]


def test_letter_case_and_spaces_make_no_new_type():
    log = random_events(0)
    messy = log.assign(event=np.where(log.index % 2, log["event"].str.upper() + " ", log["event"]))
    clean, read = (from_frame(one, None, DataSettings(target=["Buy"])) for one in (log, messy))
    assert (read.log.events, read.details()) == (clean.log.events, clean.details())


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({}, {"target": ["purchase"]}, "types are: buy, view"),
        ({}, {"target": ["buy"], "negative": ["buy"]}, "both"),
        ({"event": range(600)}, {}, "limit is 100 types"),
        (None, {"negative": ["return"]}, "no event column"),
    ],
)
def test_a_mistake_is_named(change, settings, message):
    log = random_events(0)
    log = log.drop(columns="event") if change is None else log.assign(**change)
    with pytest.raises(HypersarError, match=message):
        from_frame(log, None, DataSettings(**settings))


def test_a_misspelt_negative_type_is_warned_of():
    (warning,) = from_frame(random_events(0), None, DataSettings(negative=["retrun"])).warnings
    assert "retrun" in warning


@pytest.mark.parametrize("entry", [{"event": "wish"}, {"weight": -1}, {"weight": "heavy"}])
def test_a_bad_entry_of_a_history_is_refused(counts, entry):
    with pytest.raises(HypersarError, match="history"):
        counts.recommend(history=[{"item": "band-1", **entry}])


def test_overlapping_updates_give_what_a_fit_on_all_the_rows_does(counts, tmp_path):
    counts.save(tmp_path)
    updated = hypersar.load(tmp_path).update(LOG[11_000:15_001]).update(LOG[14_000:])
    whole = quick_fit(LOG, items=ITEMS, model="counts", settings=TARGET)
    assert updated.about["rows"] == len(LOG)
    assert len(updated.ranker.users) == len(whole.ranker.users) > len(whole.users) == 400
    for user in range(1, 20):
        asked = {"user": user, "history": [{"item": "band-3", "event": "view"}]}
        pd.testing.assert_frame_equal(updated.recommend(**asked), whole.recommend(**asked))
    assert "visit-1" not in readable(tmp_path)


def test_a_view_and_a_purchase_of_one_time_are_two_rows_and_a_blank_type_is_a_target(counts):
    row = LOG[-1:].assign(user="new", item="band-3", query="")
    viewed = counts.update(row.assign(event="view"))
    assert viewed.update(row.assign(event="purchase")).about["rows"] == 12_002
    blank = pd.concat([row.assign(event=""), row.assign(user="other", event="view")])
    for model, has_it in ((viewed, False), (counts.update(blank), True)):
        assert ("band-3" in found(model.recommend("new", include_seen=False))) != has_it


def test_a_model_with_no_types_reads_later_rows_as_its_own(warned):
    plain = LOG.drop(columns=["event", "session"])
    model = quick_fit(plain[:2000], model="counts").update(LOG[1000:3000])
    assert (model.about["rows"], model.events) == (3000, [])


def test_three_visits_of_a_guest_are_not_three_people():
    rows = LOG[:3].assign(user="", query="my secret", session=["a", "b", "c"])
    model = quick_fit(pd.concat([LOG[:2000], rows]), model="counts")
    assert "my secret" not in shared_queries(model.ranker.log)
    assert "my secret" not in model.ranker.keyphrases.names


def test_batches_take_entries_and_visits_from_frames_and_files(counts, cli, tmp_path):
    history = [{"item": "band-3", "event": "cart", "session": "a"}, {"item": "band-9"}]
    wanted = found(counts.recommend("2", history=history, session="b"))
    assert wanted != found(counts.recommend("2", history=["band-3", "band-9"]))
    requests = pd.DataFrame([{"user": "2", "history": history, "session": "b"}])
    assert found(counts.recommend_many(requests)) == wanted
    counts.save(tmp_path / "model")
    requests.to_parquet(tmp_path / "in.parquet")
    requests.to_json(tmp_path / "in.jsonl", orient="records", lines=True)
    requests.assign(history=json.dumps(history)).to_csv(tmp_path / "in.csv", index=False)
    for path in list(tmp_path.glob("in.*")):
        cli("recommend", tmp_path / "model", "--requests", path, "--output", tmp_path / "out.csv")
        assert found(pd.read_csv(tmp_path / "out.csv")) == wanted
        (tmp_path / "out.csv").unlink()


def test_a_history_with_weights_ranks_as_the_same_stored_rows():
    log = LOG.assign(weight=np.random.default_rng(0).integers(1, 5, len(LOG)))
    model = quick_fit(log, items=ITEMS, model="counts", settings=TARGET)
    own = log[log["user"] == "2"]
    assert model.recommend(history=own, session="new").equals(model.recommend("2"))
    unweighted = model.recommend(history=own.drop(columns="weight"), session="new")
    assert not unweighted.equals(model.recommend("2"))


def test_the_demos_purchases_are_among_its_events():
    bought = LOG[LOG["event"] == "purchase"].drop(columns=["event", "session"])
    assert bought.reset_index(drop=True).equals(generate_purchases()[0])


def test_one_target_needs_no_list_and_is_known_before_any_row_has_it():
    alone = hypersar.fit(None, items=ITEMS, settings={"data.target": "purchase"}, verbose=False)
    model = alone.update(LOG[LOG["event"] == "view"])
    assert model.events == ["purchase", "view"]
    assert "band-3" not in found(model.recommend(history=["band-3"], k=999))
