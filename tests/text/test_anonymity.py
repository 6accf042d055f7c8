"""Words that came from people are shown only if enough of them used them."""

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

LOG, ITEMS = generate_purchases()
END = LOG["time"].max()
SECRET = "zebediah.quillfeather@example.com"


def searches(users, hours, query=SECRET):
    times = END - pd.to_timedelta(hours, unit="h")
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
        searches(["2", "3", ""], [0, 1, 2]),
    ],
    ids=["one row", "two people", "one guest", "signed out"],
)
def test_a_private_query_is_shown_to_nobody(tmp_path, name, rows):
    said = all_that_is_said(
        quick_fit(pd.concat([LOG, rows]), items=ITEMS, model=name, epochs=1), tmp_path
    )
    assert "acid jazz" in said
    assert "quillfeather" not in said
    assert "zebediah" not in said


@pytest.mark.parametrize("rows", [searches(["1", "2", "3"], [0, 0, 0]), searches("", [0, 24, 48])])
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
    st.lists(
        st.tuples(st.sampled_from(["", "", "a", "b", "c"]), st.integers(0, 80)),
        min_size=1,
        max_size=6,
    )
)
def test_a_query_passes_if_three_of_its_rows_are_surely_of_different_people(uses):
    rows = pd.DataFrame(uses, columns=["user", "time"]).assign(item="i", query="tea")
    log = Log.from_frame(rows.assign(time=rows["time"] * 3600.0), dated=True)
    firsts = rows[rows["user"] != ""].groupby("user")["time"].min()
    times = [*firsts, *rows["time"][rows["user"] == ""]]
    are_apart = any(b - a >= 24 <= c - b for a in times for b in times for c in times)
    assert ("tea" in shared_queries(log)) == (len(firsts) == 3 or are_apart)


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
