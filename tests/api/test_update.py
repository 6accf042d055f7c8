import logging
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import hypersar
from hypersar.data.demo import generate_purchases
from hypersar.storage.groups import to_groups
from tests.helpers import found, frame, full_fit, quick_fit, random_log
from tests.models.test_every_model import MODELS

LOG, ITEMS = generate_purchases()
EARLY, LATE = LOG[:10_000], LOG[10_000:]


@pytest.fixture(scope="module", params=[True, False], ids=["ordered", "unordered"])
def model(request):
    return full_fit(EARLY, items=ITEMS, emb="fasttext", settings={"model.order": request.param})


def same(first, second):
    if sp.issparse(first):
        return first.shape == second.shape and not (first != second).nnz
    return np.array_equal(first, second)


def test_counts_after_an_update_are_those_of_a_fresh_fit(model):
    before = model.recommend("2")
    updated = model.update(LATE[:500]).update(LATE)
    fresh = quick_fit(LOG, items=ITEMS, epochs=1)
    assert len(list(updated.ranker.signals)) == 6
    for signal in updated.ranker.signals:
        ours, theirs = (to_groups(one.ranker)[f"signal/{signal.tag}"] for one in (updated, fresh))
        # These alone tell the rows since the fit from the others.
        ours = {name: ours[name] for name in ours.keys() - {"new_words", "is_updated"}}
        assert all(same(ours[name], theirs[name]) for name in ours), signal
    assert model.recommend("2").equals(before)
    assert (model.about["rows"], updated.about["rows"]) == (len(EARLY), len(LOG))


@pytest.mark.parametrize("columns", [["user", "item", "query"], ["item", "query"]])
def test_rows_given_twice_count_once_with_no_times_too(columns):
    rows = frame([("a", "new", "tea")] * 3)[columns]
    once = quick_fit(random_log(), model="counts").update(rows)
    assert once.about["rows"] == once.update(rows).about["rows"] == 123


def test_a_new_user_is_ranked_as_their_history_would_be(model):
    jazz = list(ITEMS["item"][ITEMS["genre"] == "jazz"][:4])
    times = pd.date_range(EARLY["time"].max(), periods=4, freq="min")
    updated = model.update(pd.DataFrame({"user": "newcomer", "item": jazz, "time": times}))
    answer = updated.recommend("newcomer")
    assert (answer.attrs["source"], answer.attrs["unknown_user"]) == ("user", False)
    assert answer.equals(updated.recommend(history=jazz))


def test_a_new_item_is_found_recommended_and_like_others(model, tmp_path):
    new = pd.DataFrame([{"item": "z", "title": "Zither Club", "genre": "folk", "mood": "dark"}])
    model.update(items=new).save(tmp_path)
    updated, genre = hypersar.load(tmp_path), ITEMS.set_index("item")["genre"]
    assert found(updated.recommend("2", "zither"))[0] == "z"
    assert (genre[updated.similar("z")["item"]] == "folk").mean() >= 0.8
    alike = ITEMS["item"][(ITEMS["genre"] == "folk") & (ITEMS["mood"] == "dark")][:5]
    assert "z" in found(updated.recommend(history=alike, k=40))
    assert set(updated.keyphrases_of("z")) == {"folk", "dark"}


def test_a_changed_item_keeps_what_is_not_given(model):
    changed = model.update(items=pd.DataFrame({"item": ["band-3"], "price": [999]}))
    answer = changed.recommend(where={"price": {"min": 900}})
    assert (found(answer), answer["title"][0]) == (["band-3"], ITEMS["title"][3])
    assert model.recommend(where={"price": {"min": 900}}).empty
    with pytest.raises(hypersar.HypersarError, match="'price' is a number"):
        model.update(items=pd.DataFrame({"item": ["band-3"], "price": ["dear"]}))


def test_a_removed_item_never_appears_until_it_is_listed_again(model):
    gone = model.update(remove=["band-0"]).update(LATE.assign(item="band-0")[:5])
    answers = [
        gone.recommend(query="The Amber Anchors", k=999),
        gone.recommend(query="band-0", allow=["band-0"], include_seen=True),
        gone.recommend_many(k=999)[:5000],
        gone.similar("band-1", k=999),
        gone.converse(k=999).like("jazz"),
    ]
    assert all("band-0" not in found(answer) for answer in answers)
    back = gone.update(items=ITEMS[:1])
    assert found(back.recommend(query="amber anchors", k=1)) == ["band-0"]
    with pytest.raises(hypersar.HypersarError, match="no item 'BAND-0'.*has 'band-0'"):
        model.update(remove=["BAND-0"])


@pytest.mark.parametrize("name", MODELS)
def test_a_forgotten_user_leaves_no_id_no_rows_and_no_words(name, tmp_path):
    secret = frame([("agent-x7", "i1", "xylophonist"), ("agent-x7", "i2", "xylophonist")])
    model = quick_fit(pd.concat([random_log(), secret]), model=name, emb="fasttext")
    number = model.users.number("agent-x7")

    def stored():
        texts = pd.read_parquet(next(tmp_path.glob("*.parquet"))).iloc[0].map(list).to_dict()
        return str(texts) + (tmp_path / "model.json").read_text()

    model.save(tmp_path)
    assert "agent-x7" in stored()
    assert "xylo" in stored()
    model.update(forget=["agent-x7"]).save(tmp_path)
    assert "agent-x7" not in stored()
    assert "xylo" not in stored()
    after = hypersar.load(tmp_path)
    assert (after.about["rows"], after.recommend("agent-x7").attrs["unknown_user"]) == (120, True)
    assert not after.ranker.keyphrases.by_user[[number]].nnz
    assert not getattr(after.ranker.scorer, "users", np.zeros((1, 99)))[:, number].any()
    assert np.isfinite(after.recommend("u1", "rock")["score"]).all()


def test_ease_that_forgets_someone_is_ease_without_them_but_for_its_diagonal():
    log = random_log()
    forgot, never = (
        quick_fit(log, model="ease").update(forget=["u3"]),
        quick_fit(log[log["user"] != "u3"], model="ease"),
    )
    kept = forgot.ranker.users.known(never.users.names)
    np.testing.assert_allclose(
        forgot.ranker.scorer.inverse[kept][:, kept], never.ranker.scorer.inverse, atol=1e-6
    )


def test_an_update_says_when_a_full_fit_is_due(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("hypersar"), "propagate", True)
    model = quick_fit(random_log())
    assert not model.update(random_log(1, rows=5)).about["fit_is_due"]
    assert "full fit" not in caplog.text
    assert model.update(random_log(1, users=50)).about["fit_is_due"]
    assert "full fit is due" in caplog.text


def test_rows_with_another_kind_of_time_are_refused(model):
    for rows in (LATE.drop(columns="time"), LATE.assign(time=3)):
        with pytest.raises(hypersar.HypersarError, match="has dates as times"):
            model.update(rows)


def test_a_catalogue_alone_learns_from_its_first_clicks():
    items = pd.DataFrame({"item": ["a", "b", "c"], "title": ["Red Mug", "Blue Mug", "Kettle"]})
    model = pickle.loads(pickle.dumps(hypersar.fit(None, items=items)))
    for item in "ab":
        clicks = pd.DataFrame({"item": [item] * 5, "query": "mug", "time": "2024-01-01"})
        assert found(model.update(clicks).recommend(query="mug", k=1)) == [item]
        assert found(model.update(clicks).recommend(k=1)) == [item]


def test_the_command_reads_the_logs_own_column_names_and_saves_in_place(cli, tmp_path):
    names = {"user": "Customer", "item": "sku"}
    quick_fit(random_log().rename(columns=names), columns=names).save(tmp_path / "m")
    frame([("z", "i1", "")]).rename(columns=names).to_csv(tmp_path / "rows.csv", index=False)
    job = ("update", tmp_path / "m", "--rows", tmp_path / "rows.csv", "--remove", "i2")
    assert "121 rows (+1), 13 items (-1)" in cli(*job, "--output", tmp_path / "copy").out
    assert hypersar.load(tmp_path / "m").about["rows"] == 120
    cli(*job)
    assert (
        hypersar.load(tmp_path / "m")
        .recommend("z")
        .equals(hypersar.load(tmp_path / "copy").recommend("z"))
    )


def test_rows_with_no_user_and_no_time_are_new_though_others_made_the_same():
    log = random_log().drop(columns="user")
    model = quick_fit(log, model="counts")
    assert model.update(log[:7]).update(log[:7]).update(log[:9]).about["rows"] == 136
    assert model.update(pd.concat([log, log[:7]])).about["rows"] == 127
