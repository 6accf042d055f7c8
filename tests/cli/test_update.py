"""A model goes live only if it is sound, and the one before can come back."""

import json
import os
import re
import stat

import pytest

import hypersar
from hypersar.data.demo import generate_purchases
from tests.helpers import quick_fit, readable

LOG, ITEMS = generate_purchases()
EARLY, TODAY = LOG[:-600], LOG[-600:]


@pytest.fixture(scope="module")
def model():
    return quick_fit(EARLY, items=ITEMS, model="counts")


@pytest.fixture
def live(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TODAY.to_csv("today.csv", index=False)
    model.save("live")
    return tmp_path / "live"


def nightly(cli, log, items, *more):
    log.to_csv("log.csv", index=False)
    items.to_csv("items.csv", index=False)
    data = ["data=table", "data.path=log.csv", "data.items=items.csv"]
    assert cli("train", *data, "model=counts", "eval=none", "out=run", "resume=true").code == 0
    return cli("update", "run", "--rows", "today.csv", "--output", "live", *more)


def with_price(cell):
    return ITEMS.assign(price=ITEMS["price"].astype(str).mask(ITEMS.index == 7, cell))


@pytest.mark.parametrize("flag", ["--catalogue", "--items"])
@pytest.mark.parametrize(
    ("log", "items", "cause"),
    [
        (EARLY[:300], ITEMS, "of the 10,\\d+ rows"),
        (EARLY.drop(columns="query").assign(query=""), ITEMS, "searches"),
        (EARLY.assign(user=""), ITEMS, "rows with a user"),
        (EARLY.assign(item=EARLY["item"].to_numpy()[::-1]), ITEMS, "the user and item of"),
        (EARLY, ITEMS[:293], "of the 48\\d (items|values)"),
        (EARLY, ITEMS[:0], "no item|'title'"),
        (EARLY, ITEMS.drop(columns="price"), "the column 'price'"),
        (EARLY, ITEMS.assign(price=None), "values of 'price'"),
        (EARLY, with_price("ask"), "'price', which is now text .item 'band-7' has 'ask'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_export_does_not_go_live(cli, live, flag, log, items, cause):
    before = readable(live)
    done = nightly(cli, log, items, flag, "items.csv")
    assert (done.code, done.out, readable(live)) == (1, "", before)
    assert re.search(cause, done.err), done.err


def test_it_does_when_forced_and_a_rollback_undoes_that(cli, live):
    assert "no earlier model" in cli("rollback", live).err
    before = hypersar.load(live).recommend("2")
    assert nightly(cli, EARLY[:300], ITEMS, "--force").code == 0
    # An hour in which nothing happened replaces nothing.
    assert cli("update", live, "--rows", "today.csv").code == 0
    assert f"{len(EARLY):,} rows" in cli("rollback", live).out
    assert hypersar.load(live).recommend("2").equals(before)
    assert "900 rows" in cli("rollback", live).out


def test_ordinary_changes_and_those_asked_for_go_live(cli, live):
    gone = ["--remove=long-gone", *(f"--remove=band-{n}" for n in range(100))]
    gone += [f"--forget={user}" for user in range(1, 150)]
    done = nightly(
        cli, EARLY, with_price("1,299.00").drop(range(200, 220)), "--catalogue", "items.csv", *gone
    )
    assert done.code == 0, done.err
    assert "369 items" in done.out
    back = hypersar.load(live).update(items=ITEMS[["item"]][7:8])
    assert list(back.recommend(where={"price": 1299})["item"]) == ["band-7"]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_files_keep_their_permissions(cli, live, mode):
    for path in live.glob("[!.]*"):
        path.chmod(mode)
    cli("update", live, "--rows", "today.csv")
    cli("rollback", live)
    files = [*live.glob("[!.]*"), *live.glob(".previous/[!.]*")]
    assert [stat.S_IMODE(path.stat().st_mode) for path in files] == [mode] * 6


def test_rows_that_the_model_holds_are_left_out_of_its_figure(cli, live, model):
    holding = model.update(TODAY[:400])
    figures = holding.evaluate(TODAY)
    assert (figures.pop("held_rows"), figures) == (400, holding.evaluate(TODAY[400:]))
    cli("update", live, "--rows", "today.csv")
    done = cli("evaluate", live, "today.csv", "--against", live)
    assert (done.code, done.out.splitlines()[0]) == (
        0,
        "There is nothing to score: all 600 rows are held already.",
    )


def test_a_model_that_is_surely_worse_fails_the_comparison(cli, live, model):
    shuffled = EARLY.assign(item=EARLY["item"].sample(frac=1, random_state=0).to_numpy())
    worse = quick_fit(shuffled, items=ITEMS, model="counts")
    worse.save("worse")
    done = cli("evaluate", "worse", "today.csv", "--against", live, "--json")
    test = json.loads(done.out)["against"]
    ours, theirs = (one.evaluate(TODAY)["all"]["ndcg@10"] for one in (worse, model))
    assert test["difference"] == pytest.approx(ours - theirs)
    assert test["interval"][0] < test["difference"] < test["interval"][1] < 0
    assert (done.code, "worse than" in done.err) == (1, True)
    assert cli("evaluate", live, "today.csv", "--against", "worse").code == 0


def test_rows_that_only_the_other_model_holds_do_not_flatter_it(model):
    figures = model.evaluate(TODAY, against=model.update(TODAY[:400]))
    assert (figures["held_rows"], figures["all"]["count"]) == (400, 200)
    assert model.evaluate(TODAY, against=model)["against"]["interval"] == [0, 0]
