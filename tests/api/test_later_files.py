"""A model reads later files as it read its own, or refuses them by their line."""

import json

import pandas as pd
import pytest

import hypersar
from hypersar.data.demo import generate_purchases
from tests.helpers import found, listed_items, quick_fit, stored_rows

LOG = "customer,sku,search,time,weight\nann,a,tea,31/01/2024,1\nbo,b,,30/01/2024,5\n"
ITEMS = "sku;title;price;code;size;in_stock\na;Tea;37,99;0123;9.50;true\nb;Jam;4,5;77;XL;false\n"
NAMES = {"user": "customer", "item": "sku", "query": "search"}
FIRST_OF_FEBRUARY = pd.Timestamp("2024-02-01").timestamp()


@pytest.fixture
def file(tmp_path):
    def write(text, name="later.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def model(cli, file, tmp_path):
    given = [f"data.path={file(LOG, 'log.csv')}", f"data.items={file(ITEMS, 'items.csv')}"]
    given += [f"data.columns.{role}={name}" for role, name in NAMES.items()]
    done = cli("train", "data=table", "model=counts", "eval=none", *given, f"out={tmp_path}/run")
    assert done.code == 0, done.err
    return hypersar.load(tmp_path / "run")


def added(model, rows):
    return sorted(set(stored_rows(model.update(rows))) - set(stored_rows(model)))


def test_the_order_of_day_and_month_is_kept(model, file):
    rows = file("customer,sku,search,time\ncy,a,,01/02/2024\n")
    assert added(model, rows) == [("cy", "a", "", FIRST_OF_FEBRUARY)]
    with pytest.raises(hypersar.HypersarError, match=r"'02/13/2024'.*line 3 of .*later.csv.*dmy"):
        model.update(file("customer,sku,time\n\ncy,a,02/13/2024\n"))


def test_an_order_that_only_an_update_showed_is_kept_too():
    def rows(time):
        return pd.DataFrame({"user": ["a"], "item": "x", "time": time})

    model = quick_fit(rows("2024-01-05"), model="counts").update(rows("1/31/2024"))
    assert added(model, rows("2/1/2024")) == [("a", "x", "", FIRST_OF_FEBRUARY)]


def test_plain_numbers_stay_plain_though_they_look_like_dates():
    model = quick_fit(
        pd.DataFrame({"user": "a", "item": ["x", "y"], "time": [1, 2]}), model="counts"
    )
    later = pd.DataFrame({"user": ["a"], "item": "x", "time": 20240131})
    assert added(model, later) == [("a", "x", "", 20240131)]


@pytest.mark.parametrize(
    ("record", "row"),
    [
        ({"customer": "cy", "sku": "a"}, ("cy", "a", "")),
        ({"sku": "a", "search": "tea"}, ("", "a", "tea")),
        ({"user": "cy", "item": "a", "query": "tea"}, ("cy", "a", "tea")),
    ],
)
def test_a_key_that_an_hours_json_lacks_is_blank(model, file, record, row):
    line = json.dumps(record | {"time": "2024-02-01"})
    assert added(model, file(line, "hour.jsonl")) == [(*row, FIRST_OF_FEBRUARY)]
    assert added(model, file("", "quiet.jsonl")) == []


@pytest.mark.parametrize(
    ("header", "lost"),
    [
        ("client,sku,search", "customer"),
        ("sku,search,weight", "customer"),
        ("customer,sku,q", "search"),
    ],
)
def test_a_column_that_is_gone_or_renamed_is_refused(model, file, header, lost):
    with pytest.raises(hypersar.HypersarError, match=f"no column '{lost}'"):
        model.update(file(f"{header},time\n1,1,1,2024-02-01\n"))


def test_a_log_with_no_header_takes_later_files_with_or_without_one(cli, file, tmp_path):
    given = [f"data.path={file('x,ann', 'log.csv')}", "data.format.header=[item,user]"]
    cli("train", "data=table", "model=counts", "eval=none", *given, f"out={tmp_path}/run")
    for text in ("y,bo\n", "user,item\nbo,y\n"):
        updated = hypersar.load(tmp_path / "run").update(file(text))
        assert [row[:2] for row in stored_rows(updated)] == [("ann", "x"), ("bo", "y")]


def test_cells_are_read_as_the_kind_and_by_the_mark_that_the_model_holds(model, file):
    patch = file("sku;price;code;size;In Stock\na;1.200;885909950805;9.50;0\n")
    cells = {
        "title": "Tea",
        "price": 1200,
        "code": "885909950805",
        "size": "9.50",
        "in_stock": False,
    }
    assert listed_items(model.update(items=patch))["a"] == cells
    for typed in (
        pd.DataFrame({"sku": ["a"], "price": 1.125}),
        file('{"sku": "a", "price": 1.125}', "a.jsonl"),
    ):
        assert listed_items(model.update(items=typed))["a"]["price"] == 1.125


@pytest.mark.parametrize("kind", ["items", "catalogue"])
@pytest.mark.parametrize(
    ("name", "cell"), [("price", "10|12"), ("price", "$5"), ("in_stock", "-1")]
)
def test_a_cell_of_another_kind_is_refused_by_its_line(model, file, kind, name, cell):
    with pytest.raises(hypersar.HypersarError, match=f"The {name} .* \\(line 3 of .*later.csv"):
        model.update(**{kind: file(f"sku;{name}\na;\nb;{cell}\n")})


def test_a_view_and_a_purchase_on_one_date_both_count(model, file):
    view, purchase = (f"customer,sku,time,weight\ncy,a,01/02/2024,{n}\n" for n in (1, 5))
    both = model.update(file(view)).update(file(purchase))
    assert list(both.update(file(purchase)).ranker.log.weight) == [1, 5, 1, 5]


def test_the_whole_catalogue_withdraws_and_clears():
    items = pd.DataFrame({"item": [*"abc"], "title": ["Tea", "Jam", "Rye"], "sale": [3, 2, None]})
    log = pd.DataFrame({"user": [*"xyz"], "item": "a"})
    model = quick_fit(log, items=items, model="counts")
    now = items[1:].assign(sale=None)
    updated = model.update(log.assign(item="old"), catalogue=now)
    assert listed_items(updated) == {"b": {"title": "Jam"}, "c": {"title": "Rye"}}
    assert "a" not in found(updated.recommend(query="tea"))
    for one in (updated, quick_fit(log, items=now, model="counts")):
        assert one.recommend(where={"sale": {"max": 9}}).empty
        assert found(one.update(catalogue=items).recommend(where={"sale": {"max": 2}})) == ["b"]
    with pytest.raises(hypersar.HypersarError, match="lists no item"):
        model.update(catalogue=items[:0])


def test_titles_that_the_log_gave_outlast_a_catalogue_that_has_none():
    log = pd.DataFrame({"user": "x", "item": [*"ab"], "title": ["Tea", "Jam"]})
    model = quick_fit(log, model="counts").update(
        catalogue=pd.DataFrame({"item": ["a"], "price": 3})
    )
    assert listed_items(model.update(log)) == {"a": {"title": "Tea", "price": 3}}


@pytest.mark.parametrize("had_searches", [False, True])
def test_searches_in_a_word_that_is_new_to_the_fit_find_their_items(had_searches):
    log, items = generate_purchases()
    model = quick_fit(log if had_searches else log.drop(columns="query"), items=items)
    chosen = [f"band-{11 + 37 * n}" for n in range(6)]
    rows = pd.DataFrame({"user": [f"new{n}" for n in range(30)], "item": chosen * 5})
    updated = model.update(rows.assign(query="pillow", time=log["time"].max()))
    for user in (None, "2", "7"):
        answer = updated.recommend(user, "pillow", include_seen=True)
        assert set(chosen) <= set(found(answer))
        assert answer.attrs["matches"] == 6
