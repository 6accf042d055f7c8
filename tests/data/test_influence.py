"""One person counts as about one person, and no single row decides what "now" is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypersar.data.demo import generate_purchases
from hypersar.data.influence import is_ahead, is_counted, votes
from hypersar.data.log import Log
from hypersar.data.sources.table import from_frame
from hypersar.util.settings import DataSettings
from tests.helpers import SHARED, found, needs_data, quick_fit

LOG, ITEMS = generate_purchases()
END, FUTURE = LOG["time"].max(), pd.Timestamp.now() + pd.DateOffset(years=9)


def flood(count, item, query, start=END):
    times = start + pd.to_timedelta(np.arange(count) * 3600 / count, unit="s")
    return pd.DataFrame({"user": "robot", "item": item, "query": query, "time": times})


def place(model, item, query):
    return found(model.recommend(query=query, k=999)).index(item) + 1


@pytest.fixture(scope="module", params=["hypersar", "counts"])
def model(request):
    return quick_fit(LOG, items=ITEMS, model=request.param)


@pytest.mark.parametrize("query", ["bebop", ""])
def test_five_hundred_clicks_count_as_one(model, query):
    item = found(model.recommend(query=query, k=200))[-1]
    spellings = np.resize([query, query.upper(), query and f"{query}!"], 500)
    once, often = (
        place(model.update(rows), item, query)
        for rows in (flood(1, item, query), flood(500, item, spellings))
    )
    assert often >= 0.8 * once > 3


def test_a_row_dated_a_year_ahead_is_set_aside_until_others_catch_up(model, warned):
    ahead = flood(1, "band-1", "bebop", END + pd.Timedelta(days=365))
    updated = model.update(ahead)
    assert "Set aside 1 rows dated far ahead" in warned[0]
    for query in ("", "bebop"):
        assert updated.recommend("2", query, k=999).equals(model.recommend("2", query, k=999))
    others = pd.concat([ahead.assign(user=name) for name in "ab"])
    assert updated.update(others).about["rows_since_fit"] == 3


@pytest.mark.parametrize("user", ["", [f"x{n}" for n in range(10)]], ids=["anonymous", "ten users"])
def test_ten_rows_of_a_wrong_year_are_set_aside_and_reported(user):
    ahead = flood(10, "band-1", "bebop", FUTURE).assign(user=user)
    dataset = from_frame(pd.concat([LOG, ahead]), None, DataSettings())
    assert list(is_counted(dataset.log)[-11:]) == [True] + [False] * 10
    assert "Set aside 10 rows dated far ahead" in dataset.warnings[0]
    assert dataset.log.take(is_counted(dataset.log)).now <= END.timestamp()


def test_now_follows_a_shop_that_reopens_and_a_log_of_monthly_dates():
    days = LOG[LOG["time"] > END - pd.Timedelta(days=3)]
    reopened = pd.concat([LOG, days.assign(time=days["time"] + pd.Timedelta(days=60))])
    monthly = LOG.assign(time=LOG["time"].dt.to_period("M").dt.start_time)[:-500]
    for log in (reopened, monthly):
        log = from_frame(log, None, DataSettings()).log
        assert not is_ahead(log).any()
        assert log.now == pytest.approx(log.time.max(), abs=86_400)


@pytest.mark.parametrize("query", ["bebop", ""])
@pytest.mark.parametrize("session", ["", list(range(20))], ids=["no session", "new sessions"])
def test_a_burst_of_anonymous_rows_counts_as_about_one_person(query, session):
    model = quick_fit(LOG.assign(session=""), items=ITEMS, model="counts")
    item = found(model.recommend(query=query, k=300))[-1]
    # They straddle the turn of an hour.
    times = END.ceil("h") + pd.to_timedelta(range(-10, 10), unit="s")
    burst = flood(20, item, query).assign(user="", time=times, session=session)
    once, often = (place(model.update(rows), item, query) for rows in (burst[:1], burst))
    assert often >= 0.8 * once > 3


def test_steady_anonymous_traffic_counts_in_full():
    rng = np.random.default_rng(0)
    for span in ("20min", "10D"):
        times = END + pd.Timedelta(span) * rng.random(20_000)
        rows = pd.DataFrame({"item": rng.choice(["a", "b"], 20_000, p=[0.9, 0.1]), "time": times})
        assert is_counted(from_frame(rows, None, DataSettings()).log).all()


def test_a_user_has_one_vote_however_many_of_their_sessions_began_signed_out():
    sessions = pd.DataFrame({"session": list("abc"), "item": "x", "query": ""})
    log = Log.from_frame(pd.concat([sessions.assign(user=""), sessions.assign(user="u", item="y")]))
    assert len(votes(log)) == 2


@pytest.mark.parametrize(
    ("people", "days"), [(1, 20), (1, 365), (1, 40_000), (5, 365), (10, 20), (10, 365)]
)
def test_a_few_rows_do_not_erase_a_trend(people, days):
    ahead = pd.DataFrame({"user": [f"x{n}" for n in range(people)], "item": "band-1"})
    rows = pd.concat([LOG, ahead.assign(time=END + pd.Timedelta(days=days))])
    plain, shifted = (
        dict(zip(signal.names, signal.values, strict=True))["trend, 3 days"]
        for log in (LOG, rows)
        for signal in [
            quick_fit(log, items=ITEMS, model="counts").ranker.signals.by_tag["popularity"]
        ]
    )
    assert shifted.argmax() == plain.argmax()
    assert shifted.max() == pytest.approx(plain.max(), rel=0.1)


def test_a_flood_does_not_move_the_cuts_in_time():
    plain = from_frame(LOG, None, DataSettings())
    flooded = from_frame(pd.concat([LOG, flood(50_000, "band-1", "")]), None, DataSettings())
    assert (flooded.part[: len(LOG)] == plain.part).mean() > 0.99
    assert "of 1 users who have far more" in flooded.warnings[0]


@given(
    st.lists(
        st.tuples(
            *(st.sampled_from(texts) for texts in (["", "a", "b"], "xy", ["", "t"])),
            st.integers(1, 9),
        ),
        min_size=1,
    )
)
def test_a_vote_is_a_persons_latest_row_with_their_greatest_weight(lines):
    rows = pd.DataFrame(lines, columns=["user", "item", "query", "weight"])
    rows["time"] = np.arange(len(rows), dtype=float)
    person = rows["user"].mask(rows["user"] == "", rows["time"].astype(str))
    wanted = rows.groupby([person, "item", "query"])[["time", "weight"]].max().sort_values("time")
    log = votes(Log.from_frame(rows))
    assert np.column_stack([log.time, log.weight]).tolist() == wanted.to_numpy().tolist()


def test_a_weight_counts_as_far_as_other_peoples_do():
    rows = pd.DataFrame({"user": [f"u{n}" for n in range(99)], "item": "x", "query": ""})
    for heavy, most in (([1e12], 5), ([1e12, 1e9, 40], 40), ([3], 3)):
        log = Log.from_frame(rows.assign(weight=[*heavy, *[1] * (99 - len(heavy))]))
        assert log.relative_weight[0] / log.relative_weight[-1] == pytest.approx(most)


def test_an_ordinary_log_is_counted_whole():
    assert is_counted(from_frame(LOG, None, DataSettings()).log).all()


@needs_data("bestbuy")
def test_neither_a_flood_nor_a_huge_weight_costs_a_real_shop_its_accuracy():
    log, items = (pd.read_parquet(SHARED / "bestbuy" / f"{n}.parquet") for n in ("log", "items"))
    train, valid = (log[log["split"] == part].drop(columns="split") for part in ("train", "valid"))
    rng, end = np.random.default_rng(0), train["time"].max()
    clicks = flood(
        100_000, rng.choice(items["item"], 100_000), rng.choice(train["query"], 100_000), end
    )
    heavy = flood(1, items["item"][0], "halo", end).assign(weight=1e12)
    model = quick_fit(train, items=items)
    attacked = quick_fit(pd.concat([train, clicks, heavy.assign(user="other")]), items=items)
    wanted = model.evaluate(valid)["all"]["mrr@5"]
    for other in (attacked, model.update(clicks), model.update(heavy)):
        assert other.evaluate(valid)["all"]["mrr@5"] == pytest.approx(wanted, abs=0.02)
    ahead = flood(10, items["item"][0], "halo", FUTURE).assign(user="")
    assert model.update(ahead).evaluate(valid)["all"]["mrr@5"] == pytest.approx(wanted, abs=0.002)
    last = found(model.recommend(query="gears of war 3", k=999))[-1]
    assert place(model.update(flood(500, last, "gears of war 3", end)), last, "gears of war 3") > 20


@needs_data("bestbuy")
def test_a_real_shop_with_no_users_keeps_its_accuracy(monkeypatch):
    log, items = (pd.read_parquet(SHARED / "bestbuy" / f"{n}.parquet") for n in ("log", "items"))
    train, valid = (log[log["split"] == part].assign(user="") for part in ("train", "valid"))

    def mrr():
        return quick_fit(train, items=items, model="counts").evaluate(valid)["all"]["mrr@5"]

    bounded = mrr()
    monkeypatch.setattr("hypersar.data.influence.is_in_burst", lambda log: np.zeros(len(log), bool))
    assert bounded > 0.99 * mrr()
