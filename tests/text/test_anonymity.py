"""Words that came from people are shown only if enough of them used them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.testclient import TestClient

import hypersar
from hypersar.data.demo import generate_purchases
from hypersar.data.log import Log
from hypersar.server.app import create_app
from hypersar.server.reloading import Watched
from hypersar.text.anonymity import shared_queries
from tests.helpers import frame, quick_fit, random_log
from tests.signals.test_events import reasons_for

LOG, ITEMS = generate_purchases()
END = LOG["time"].max()
SECRET = "zebediah.quillfeather@example.com"


def searches(users, hours, query=SECRET):
    times = END - pd.to_timedelta(list(hours), unit="h")
    items = [f"band-{n}" for n in range(len(hours))]
    return pd.DataFrame({"user": users, "item": items, "query": query, "time": times})


def all_that_is_said(model, folder):
    """Ask every route for what is near the secret, with words that are not part of it."""
    model.save(folder)
    api = TestClient(create_app([Watched(folder)]))
    answers = [
        api.get(f"/complete/{kind}", params={"q": typed})
        for kind in ("queries", "keyphrases", "titles")
        for typed in ("", "zeb", "quil", "example")
    ]
    asked = [{"query": typo} for typo in ("quilfeather", "quillfeathering", "zebedaih")]
    asked += [{"k": 1000}, {"dislike": ["zebedaih quilfeather"]}]
    answers += [api.post("/recommend", json=body | {"explain": True}) for body in asked]
    answers.append(api.post("/similar", json={"item": "band-9", "k": 1000, "explain": True}))
    return " ".join(answer.text for answer in answers).replace("quillfeathering", "")


@pytest.mark.parametrize("name", ["hypersar", "mf", "counts"])
@pytest.mark.parametrize(
    "rows",
    [
        searches("2", [0]),
        searches(["2", "2", "2", "3"], [0, 100, 200, 300]),
        searches("", [0, 1, 2]),
        searches(["2", "3", ""], [0, 30, 60]),
        searches("", range(0, 240, 24)),
        searches("", range(0, 400, 4)).assign(session="s"),
        searches("", np.linspace(0, 1, 50)).assign(session=range(50)),
        searches(["2", ""] * 50, range(0, 400, 4)).assign(session=np.arange(100) // 2),
    ],
    ids=[
        *("one row", "two people", "anonymous", "signed out", "ten days", "one session"),
        *("one hour", "one user's sessions"),
    ],
)
def test_a_private_query_is_shown_to_nobody(tmp_path, name, rows):
    said = all_that_is_said(
        quick_fit(pd.concat([LOG, rows]), items=ITEMS, model=name, epochs=1), tmp_path
    )
    assert "acid jazz" in said
    assert "quillfeather" not in said
    assert "zebediah" not in said


@pytest.mark.parametrize(
    "rows", [searches(["1", "2", "3"], [0, 0, 0]), searches("", range(0, 90, 3))]
)
def test_one_that_three_people_used_is_offered_until_one_is_forgotten(tmp_path, rows):
    model = quick_fit(pd.concat([LOG, rows]), items=ITEMS, model="counts")
    assert model.recommend(query="quilfeather").attrs["corrections"] == {
        "quilfeather": "quillfeather"
    }
    assert (
        "zebediah quillfeather example com"
        in model.keyphrases_of("band-0") + model.ranker.keyphrases.names
    )
    is_still_shared = "quillfeather" in all_that_is_said(model.update(forget=["3"]), tmp_path)
    assert is_still_shared == (rows["user"] == "").all()


@given(
    st.lists(st.tuples(st.sampled_from(["", "a", "b", "c"]), st.integers(0, 3)), max_size=5),
    st.integers(26, 34),
    st.sampled_from([0.5, 1, 2, 30]),
)
def test_a_query_passes_with_three_users_or_thirty_anonymous_visits_far_apart(visits, more, step):
    rows = pd.DataFrame(visits, columns=["user", "session"]).astype(str).assign(time=0.0)
    others = pd.DataFrame({"user": "", "session": "", "time": np.arange(more) * step * 3600})
    rows = pd.concat([rows, others]).assign(item="i", query="tea")
    named = rows[rows["user"] != ""]
    unknown = rows[(rows["user"] == "") & ~rows["session"].isin(named["session"])]
    visitors = more + unknown["session"].replace("", None).nunique()
    hours, days = (len(set(unknown["time"] // length)) for length in (3600, 86_400))
    passes = named["user"].nunique() == 3 or (min(visitors, hours) >= 30 and days >= 3)
    assert ("tea" in shared_queries(Log.from_frame(rows, dated=True))) == passes


def test_a_forgotten_persons_query_stays_hidden_when_the_shop_blanks_their_id(tmp_path):
    rows = searches("2", range(0, 240, 24))
    model = quick_fit(pd.concat([LOG, rows]), items=ITEMS, model="counts").update(forget=["2"])
    assert "quillfeather" not in all_that_is_said(model.update(rows.assign(user="")), tmp_path)


@pytest.mark.parametrize(("people", "is_told"), [(1, False), (2, False), (3, True)])
def test_what_people_chose_is_a_reason_only_if_several_did(people, is_told):
    users, hour = [f"x{n}" for n in range(people)], pd.Timedelta(hours=1)
    first = pd.DataFrame({"user": users, "item": "rare", "query": "", "time": END - hour})
    then = first.assign(item="rarer", query="odd words", time=END)
    model = quick_fit(pd.concat([LOG, first, then]), model="counts")
    said = reasons_for(model, "rarer", query="odd words")
    assert ("Often chosen after this search" in said) == is_told
    assert ("Often chosen next" in reasons_for(model, "rarer", history=["rare"])) == is_told


def test_without_dates_rows_with_no_user_are_never_shown_to_be_three_people():
    log = pd.concat([random_log(), frame([("", f"i{n}", "private") for n in range(9)])])
    assert "private" not in quick_fit(log, model="counts").ranker.keyphrases.names


def test_the_catalogues_words_and_the_shops_own_list_are_always_shown(tmp_path):
    log = pd.concat([random_log(), frame([("u1", "i1", "vegan"), ("u2", "i1", "vegan")])])
    (tmp_path / "list.txt").write_text("vegan\n")
    listed = quick_fit(log, model="counts", settings={"keyphrases.path": tmp_path / "list.txt"})
    assert listed.update(forget=["u1"]).keyphrases_of("i1") == ["vegan"]
    items = pd.DataFrame({"item": ["i1", "i2"], "title": ["Lentils", "Tofu"], "diet": "vegan"})
    shop = hypersar.fit(None, items=items)
    assert shop.keyphrases_of("i2") == ["vegan"]
    assert shop.recommend(query="lentlis").attrs["corrections"] == {"lentlis": "lentils"}
