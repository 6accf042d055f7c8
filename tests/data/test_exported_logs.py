"""Logs as shops export them: float ids, refunds, ratings, nested fields and other libraries."""

import json

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hypersar
from hypersar import HypersarError
from hypersar.data.demo import generate
from hypersar.data.sources.table import from_frame
from hypersar.util.settings import ColumnNames, DataSettings
from tests.helpers import found, listed_items, quick_fit, stored_rows

LOG, ITEMS = generate()
LOG = LOG[-3000:].reset_index(drop=True)
END = LOG["time"].max()
SHOP = {"data.target": ["purchase"], "data.negative": ["refund"]}


def counts(log, items=ITEMS, **settings):
    return quick_fit(log, items=items, model="counts", settings=SHOP | settings)


def did(*events, user="ann", item="band-3", start=1):
    times = END + pd.to_timedelta(range(start, start + len(events)), unit="m")
    return pd.DataFrame({"user": user, "item": item, "query": "", "time": times, "event": events})


def is_shown(model, **request):
    return "band-3" in found(model.recommend("ann", k=999, include_seen=True, **request))


@pytest.fixture(scope="module")
def shop():
    return counts(LOG)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("blank", [False, True])
def test_later_rows_that_do_not_say_their_event_type_are_refused(shop, tmp_path, suffix, blank):
    rows, path = did("") if blank else did("").drop(columns="event"), tmp_path / f"rows.{suffix}"
    if suffix == "csv":
        rows.to_csv(path, index=False)
    else:
        rows.to_json(path, orient="records", lines=True, date_format="iso")
    for use in (shop.update, shop.evaluate):
        with pytest.raises(HypersarError, match="event column is missing or blank.*purchase"):
            use(path)


def test_a_model_of_one_event_type_needs_no_event_column():
    model = quick_fit(LOG[LOG["event"] == "purchase"], model="counts")
    assert model.update(did("").drop(columns="event")).about["rows_since_fit"] == 1


def numbered(blanks):
    """Return a log of whole-number ids. With a blank cell, pandas writes a column as floats."""
    log = LOG[LOG["user"] != ""][:400].drop(columns="query").reset_index(drop=True)
    roles = ["user", "item", "session", "event"]
    log[roles] = log[roles].apply(lambda column: pd.factorize(column)[0] + 1)
    return log.astype(dict.fromkeys(roles, float)) if blanks else log


@pytest.mark.parametrize("first_has_blanks", [False, True])
def test_an_overlapping_export_with_float_ids_adds_only_its_new_rows(tmp_path, first_has_blanks):
    numbered(first_has_blanks)[:300].to_csv(tmp_path / "log.csv", index=False)
    numbered(not first_has_blanks)[100:].to_csv(tmp_path / "today.csv", index=False)
    options = {"model": "counts", "settings": {"data.target": [2]}}
    updated = quick_fit(tmp_path / "log.csv", **options).update(tmp_path / "today.csv")
    whole = quick_fit(numbered(False), **options)
    assert stored_rows(updated) == stored_rows(whole)
    assert updated.events == whole.events


def test_a_model_that_holds_float_ids_knows_them_as_whole_numbers():
    log = pd.DataFrame({"user": ["17.0", "guest"], "item": ["5.0", "x"], "session": ["9.0", "s"]})
    model = quick_fit(log, model="counts")
    again = model.update(pd.DataFrame({"user": ["17"], "item": ["5"], "session": ["9"]}))
    assert again.about["rows"] == 2
    priced = model.update(items=pd.DataFrame({"item": ["5"], "price": [2.5]}))
    assert listed_items(priced) == {"5.0": {"price": 2.5}, "x": {}}
    varied = model.update(items=pd.DataFrame({"item": "5", "size": ["S", "M"], "price": [1, 2]}))
    for price, wanted in ((1, []), (2, ["5.0"])):
        assert found(varied.recommend(where={"size": "M", "price": price})) == wanted


def test_float_ids_follow_the_catalogue_and_can_be_read_as_written():
    log = pd.DataFrame({"user": ["1.0", "2.0"], "item": ["12.0", "13.0"]})
    for spelt in (["12", "13"], ["12.0", "13.0"]):
        dataset = from_frame(log, pd.DataFrame({"item": spelt}), DataSettings())
        assert (sorted(dataset.log.items.names), dataset.warnings) == (spelt, [])
    assert sorted(from_frame(log, None, DataSettings(exact_ids=True)).log.users.names) == [
        "1.0",
        "2.0",
    ]
    (warning,) = from_frame(log.assign(user=["1", "1.0"]), None, DataSettings()).warnings
    assert "both like 17 and like 17.0" in warning


@pytest.mark.parametrize(
    "name", ["Order Refunded", "return", "dislike", "remove_from_cart", "CANCELLED"]
)
def test_a_negative_type_that_no_setting_names_is_refused(shop, name):
    setting = rf'data.negative=\[refund,"?{name.lower()}"?\]'
    with pytest.raises(HypersarError, match=setting):
        counts(pd.concat([LOG, did(name)]))
    with pytest.raises(HypersarError, match=setting):
        shop.update(did(name))
    with pytest.raises(HypersarError, match="data.negative"):
        quick_fit(LOG[:99].drop(columns="event"), model="counts").update(did(name))
    assert not is_shown(counts(pd.concat([LOG, did(name)]), **{"data.negative": [name]}))
    assert is_shown(counts(pd.concat([LOG, did(name)]), **{"data.neutral": [name]}))


def test_another_new_type_in_an_update_gets_a_warning_with_the_known_ones(shop, warned):
    shop.update(did("purchased"))
    assert any("'purchased' is new" in text and "purchase," in text for text in warned)
    warned.clear()
    shop.update(did("view", "purchase", "refund"))
    assert not warned


def test_a_refund_may_have_a_negative_weight():
    rows = did("purchase", "refund").assign(weight=[1, -1])
    assert not is_shown(counts(pd.concat([LOG.assign(weight=1), rows])))
    with pytest.raises(HypersarError, match="weight '-1'"):
        counts(pd.concat([LOG.assign(weight=1), rows.assign(event="view")]))


@pytest.mark.parametrize(
    ("events", "shown"),
    [
        (("purchase", "refund"), False),
        (("purchase", "refund", "view"), False),
        (("purchase", "refund", "purchase"), True),
        (("refund", "purchase", "refund"), False),
    ],
)
def test_the_later_of_a_refund_and_a_purchase_decides(shop, tmp_path, events, shown):
    rows = did(*events)
    both = pd.concat([LOG, rows])
    shop.update(rows[:2]).save(tmp_path)
    models = [counts(both), counts(both[::-1]), counts(both.drop(columns="time"))]
    models += [hypersar.load(tmp_path).update(rows[2:]), shop.update(rows[1:]).update(rows[:1])]
    models.append(counts(both[:-1].drop(columns="time")).update(rows[-1:].drop(columns="time")))
    models.append(counts(both.assign(time=both["time"].clip(upper=END))))
    assert [is_shown(model) for model in models] == [shown] * len(models)
    assert is_shown(shop, history=rows[["item", "event"]]) == shown
    assert is_shown(shop.update(rows[:2]), history=rows[2:][["item", "event"]]) == shown


def test_an_exact_title_finds_an_item_that_was_refunded(shop):
    model, item = shop.update(did("purchase", "refund")), ITEMS.set_index("item").loc["band-3"]
    assert found(model.recommend("ann", item["title"]))[0] == "band-3"
    assert not is_shown(model, query=item["genre"])


def rated(*ratings):
    return pd.DataFrame({"user": "ann", "item": [f"i{n}" for n in ratings], "rating": ratings})


@pytest.mark.parametrize(
    ("ratings", "low"),
    [
        ((1, 2, 3, 4, 5), (1, 2)),
        ((0, 1, 4, 5), (1,)),
        ((0, 2, 4, 6, 8, 10), (2, 4)),
        ((0, 1), (0,)),
        ((-1, 0, 1), (-1,)),
        ((1,), ()),
    ],
)
def test_the_lower_half_of_a_rating_scale_is_not_liked(ratings, low):
    dataset = from_frame(rated(*ratings), None, DataSettings())
    assert set(dataset.rejected["item"]) == {f"i{n}" for n in low}
    assert set(dataset.log.items.names) == {f"i{n}" for n in ratings if n not in low}


def test_a_zero_for_unrated_bans_nothing_and_a_later_file_has_the_logs_scale(tmp_path):
    assert list(from_frame(rated(0, 1, 5), None, DataSettings(min_rating=4)).rejected["item"]) == [
        "i1"
    ]
    quick_fit(rated(1, 4, 5), items=rated(1, 4, 5)[["item"]], model="counts").save(tmp_path)
    model = hypersar.load(tmp_path).update(rated(1).assign(user="bo"))
    assert sorted(found(model.recommend("bo", include_seen=True))) == ["i4", "i5"]


@pytest.mark.parametrize("plays", [(1, 2, 3, 4, 37), (3, 5, 900), (-1, 1, 4, 5), (6, *[4, 5] * 20)])
def test_ratings_whose_scale_is_in_doubt_are_refused(plays):
    with pytest.raises(HypersarError, match="data.min_rating.*data.columns.weight"):
        from_frame(rated(*plays), None, DataSettings())


def test_a_lone_one_star_rating_does_not_fix_the_scale():
    model = quick_fit(rated(3, 4).assign(rating=""), model="counts").update(rated(1))
    assert list(model.update(rated(2, 5)).ranker.histories.rejected["item"]) == ["i2"]


def test_other_float_formats_are_read_and_rounded_ids_are_refused():
    log = from_frame(pd.DataFrame({"user": ["17.00"], "item": "x"}), None, DataSettings()).log
    assert list(log.users.names) == ["17"]
    with pytest.raises(HypersarError, match=r"user '1.0092e\+16' in data row 2 has been rounded"):
        from_frame(pd.DataFrame({"user": ["a+b", "1.0092e+16"], "item": "x"}), None, DataSettings())


def test_a_spreadsheets_serial_days_get_a_warning():
    log = pd.DataFrame({"user": "a", "item": ["x", "y"], "time": [45304.4, 45305.0]})
    assert "spreadsheet's days" in from_frame(log, None, DataSettings()).warnings[0]
    assert not from_frame(log.assign(time=[1, 2]), None, DataSettings()).warnings


def test_google_analytics_blanks_are_blank():
    rows = pd.concat([did("view", user=user, item="(not set)") for user in "abc"])
    rows = pd.concat([rows, rows.assign(item="band-3", query="(not set)")])
    model = counts(pd.concat([LOG, rows]), None)
    assert "(not set)" not in model.items.names
    assert not any("not set" in query for query in model.ranker.log.queries)


BIG = 2**60 + 1
NESTED = [
    {"user": "a", "Event_Attributes": {"object": {"objectId": BIG}, "words": "tea"}},
    {"user": "b", "Event_Attributes": {"object": {"objectId": None}, "words": "jam"}},
    {"user": "c", "Event_Attributes": None},
    {"user": "d", "Event_Attributes": {"object": {"objectId": 7}, "words": None}},
]


def test_a_nested_field_is_named_with_dots(tmp_path):
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, NESTED)))
    pq.write_table(table := pa.Table.from_pylist(NESTED), tmp_path / "a.parquet")
    names = {"item": "event_attributes.object.objectId", "query": "event_attributes.words"}
    for source in (tmp_path / "a.jsonl", tmp_path / "a.parquet", table, pd.DataFrame(NESTED)):
        log = from_frame(source, None, DataSettings(columns=ColumnNames(**names))).log
        assert list(log.items.names[log.item]) == [str(BIG), "7"]
        assert list(log.queries[log.query]) == ["tea", ""]
    model = quick_fit(table, model="counts", columns=names)
    for later in (table.slice(0, 0), table.slice(2, 1)):
        assert model.update(later).about["rows"] == 2
    with pytest.raises(HypersarError, match=r"Its columns are: .*object\.objectid"):
        from_frame(
            table, None, DataSettings(columns=ColumnNames(item="event_attributes.object.id"))
        )


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas, duckdb.from_df])
def test_tables_of_other_libraries_give_the_same_model(shop, convert):
    model = counts(convert(LOG[:2000]), convert(ITEMS)).update(convert(LOG[2000:]))
    assert (stored_rows(model), listed_items(model)) == (stored_rows(shop), listed_items(shop))
    requests = pd.DataFrame({"user": ["2", "3"], "query": ["jazz", ""]})
    assert shop.recommend_many(convert(requests)).equals(shop.recommend_many(requests))
    assert shop.update(convert(LOG[:0])).about["rows"] == len(LOG)


def test_polars_categories_lists_and_records_are_read():
    log = pl.DataFrame(
        {"user": ["a"], "page": [{"id": "x"}]}, schema_overrides={"user": pl.Categorical}
    )
    items = pl.DataFrame({"item": ["x"], "tags": [["red", "wool"]]})
    model = quick_fit(log, items=items, model="counts", columns={"item": "page.id"})
    assert (list(model.users.names), listed_items(model)) == (
        ["a"],
        {"x": {"tags": ["red", "wool"]}},
    )


def test_anything_else_is_refused_by_its_type():
    with pytest.raises(HypersarError, match="Polars DataFrame.*not a polars.*LazyFrame"):
        counts(pl.from_pandas(LOG).lazy())


def test_a_folder_of_parquet_files_is_one_log(shop, tmp_path):
    LOG.to_parquet(tmp_path / "by_event", partition_cols=["event"])
    (tmp_path / "by_event" / "_SUCCESS").touch()
    assert stored_rows(counts(tmp_path / "by_event")) == stored_rows(shop)

    for user, columns in (("007", {}), ("08", {"query": "tea"})):
        (folder := tmp_path / "growing" / f"user={user}").mkdir(parents=True)
        pd.DataFrame({"item": ["x"], **columns}).to_parquet(folder / "part.parquet")
    log = from_frame(tmp_path / "growing", None, DataSettings()).log
    assert list(zip(log.users.spelt(log.user), log.queries[log.query], strict=True)) == [
        ("007", ""),
        ("08", "tea"),
    ]
    (tmp_path / "empty").mkdir()
    with pytest.raises(HypersarError, match="holds no Parquet file"):
        counts(tmp_path / "empty")
