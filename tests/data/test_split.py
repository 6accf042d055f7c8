import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypersar import HypersarError
from hypersar.data.sources.table import from_frame
from hypersar.data.split import TEST, TRAIN, VALID
from hypersar.util.settings import DataSettings
from tests.helpers import random_log

seeds = st.integers(0, 1000)


def split(rows, rule="auto", seed=0):
    dataset = from_frame(rows, None, DataSettings(split=rule, seed=seed))
    return rows.assign(part=dataset.part), dataset.split


def dated(seed, days=60, rows=300):
    days = pd.to_timedelta(np.random.default_rng(seed).integers(days, size=rows), unit="D")
    return random_log(seed, rows, items=40).assign(time=pd.Timestamp("2024-01-01") + days)


def in_positions(seed):
    rows = random_log(seed, rows=300, items=40)
    return rows.assign(time=rows.groupby("user").cumcount() // 3)


@given(seeds)
def test_a_pair_is_never_split_and_each_user_gives_two_fifths(seed):
    rows, rule = split(random_log(seed, rows=300, items=40), seed=seed)
    assert rule == "pair"
    assert (rows.groupby(["user", "item"])["part"].nunique() == 1).all()
    for _, parts in rows.drop_duplicates(["user", "item"]).groupby("user")["part"]:
        assert (parts == TEST).sum() == (parts == VALID).sum() == len(parts) // 5


@given(seeds)
def test_dates_are_cut_between_moments_near_the_last_two_tenths(seed):
    rows, rule = split(dated(seed))
    spans = rows.groupby("part")["time"].agg(["min", "max"])
    assert rule == "time"
    assert spans["max"][TRAIN] < spans["min"][VALID] <= spans["max"][VALID] < spans["min"][TEST]
    np.testing.assert_allclose(np.bincount(rows["part"]) / 300, [0.8, 0.1, 0.1], atol=0.05)


@given(seeds)
def test_positions_hold_out_each_users_last_two_baskets(seed):
    rows, rule = split(in_positions(seed))
    from_end = rows.groupby("user")["time"].transform("max") - rows["time"]
    assert rule == "last"
    assert list(rows["part"]) == list(from_end.map({0: TEST, 1: VALID}).fillna(TRAIN))


@given(seeds)
def test_each_users_latest_fifths_are_held_out(seed):
    rows = split(dated(seed).drop_duplicates(), "user-time")[0]
    for _, parts in rows.sort_values("time", kind="stable").groupby("user")["part"]:
        assert parts.is_monotonic_increasing
        assert (parts == TEST).sum() == (parts == VALID).sum() == len(parts) // 5


@pytest.mark.parametrize("rule", ["last", "time", "pair", "row", "user-time"])
@given(seeds)
def test_copies_of_a_line_stay_on_one_side(rule, seed):
    rows = split(pd.concat([dated(seed)] * 3).sample(frac=1, random_state=0), rule)[0]
    assert rows["part"].nunique() == 3
    assert (rows.groupby(["user", "item", "query", "time"])["part"].nunique() == 1).all()


def test_anonymous_rows_are_kept_and_held_out_one_by_one():
    rows = split(pd.DataFrame({"item": ["x", "y"] * 100, "query": "same"}))[0]
    assert (rows.groupby("item")["part"].nunique() == 3).all()


def test_the_column_is_followed_in_any_case_and_lends_valid_rows_if_it_has_none():
    rows = random_log(rows=300, items=40).assign(split=["Train", "VALID", "test"] * 100)
    assert list(split(rows)[0]["part"]) == [TRAIN, VALID, TEST] * 100
    lent = split(rows.replace("VALID", "train"))[0]
    assert list(lent["part"] == TEST) == list(rows["split"] == "test")
    assert (lent["part"] == VALID).sum() > 10
    assert split(rows.replace("test", "b"))[1] == "pair"


@pytest.mark.parametrize(
    ("rule", "cause"), [("time", "needs a time"), ("column", "no split column"), ("x", "one of")]
)
def test_a_rule_that_cannot_apply_is_refused(rule, cause):
    with pytest.raises(HypersarError, match=cause):
        split(random_log(), rule)
