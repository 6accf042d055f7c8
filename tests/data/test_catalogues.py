"""Catalogues as shops export them: whole or cut, with variants, tags and local numbers."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hypersar
from hypersar.data.readers.items import read_catalogue
from hypersar.data.readers.rows import read_rows
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings, FileFormat
from tests.data.test_formats import WRITERS
from tests.helpers import found

ITEMS = pd.DataFrame(
    {
        "item": ["b-1", "b-12", "b-123", "b-2"],
        "title": ['The 12" "Mix", live', "Crème", "Red", "Red Mug"],
        "price": [37.99, 3.0, 1299.5, None],
        "stock": [1, 12, 125, 0],
        "in_stock": [True, False, True, True],
        "tags": ["a|b", "a", None, "a|b|c"],
    }
)


def rows_of(source, **options):
    def as_lists(cell):
        return cell if isinstance(cell, list) or cell is None else [cell]

    rows = read_catalogue(source, DataSettings(**options)).table.to_pylist()
    return [{name: as_lists(cell) for name, cell in row.items()} for row in rows]


@settings(max_examples=8)
@given(st.permutations(list(ITEMS)), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]))
def test_a_catalogue_cut_at_any_byte_is_refused_or_gives_whole_rows(
    tmp_path_factory, columns, separator, end
):
    path = tmp_path_factory.mktemp("cut") / "items.csv"
    content = ITEMS[columns].to_csv(index=False, sep=separator, lineterminator=end).encode()
    whole, read = rows_of(ITEMS), 0
    for size in range(len(content) + 1):
        path.write_bytes(content[:size])
        try:
            rows = rows_of(path)
        except HypersarError:
            continue
        assert rows == whole[: len(rows)], content[:size]
        read = max(read, len(rows))
    assert read == len(ITEMS)


@pytest.mark.parametrize("name", ["a.tsv.gz", "a.jsonl", "a.parquet", "a.xlsx"])
def test_so_is_one_of_any_other_format(tmp_path, name):
    WRITERS[name](ITEMS, path := tmp_path / name)
    content, refused = path.read_bytes(), 0
    for size in range(1, len(content), len(content) // 60):
        path.write_bytes(content[:size])
        try:
            rows = rows_of(path)
            assert rows == rows_of(ITEMS)[: len(rows)]
        except HypersarError:
            refused += 1
    assert refused > 50


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("item,price,new\na,4,true\nb,3", "line 3 is short of cells"),
        ("item,price,new\na,4,true\nb,3\nc,5,false\n", "line 3 is short of cells"),
        ("item,price\na,4.5\nb,37.9", r"'37.9' in data row 2 \(line 3 .*open_ended=true"),
        ("item,price\na,4.5\nb,37.99", [4.5, 37.99]),
        ("item,price,new\na,4,true\nb,3,False", [4, 3]),
        ("item,price,note\na,4\nb,3,x\nc,5\n", [4, 3, 5]),
        ('item,price\na,37.99\nb,"1,299.00"\n', [37.99, 1299]),
        ("item;price\na;37,99\nb;1.200\nc;1.299,5\nd;2 000\n", [37.99, 1200, 1299.5, 2000]),
        ("item;price;kg\na;1.200;0,5\n", [1200]),
        ("item;price\na;1.200\nb;4\n", [1.2, 4]),
        ("item;price\na;1,200\nb;4\n", "'1,200'.*line 2.*ambiguous.*item_format.decimal"),
        ("item;price\na;37,99\nb;4.5\nc;1.200\n", "'1.200'.*line 4.*ambiguous"),
    ],
)
def test_a_price_is_read_rightly_or_refused_by_its_line(tmp_path, text, outcome):
    (path := tmp_path / "items.csv").write_text(text)
    if isinstance(outcome, str):
        with pytest.raises(HypersarError, match=outcome):
            rows_of(path)
    else:
        assert [row["price"][0] for row in rows_of(path)] == outcome


def test_one_option_settles_what_is_ambiguous(tmp_path):
    (path := tmp_path / "items.csv").write_text("item;price\na;1,200")
    for mark, price in (("point", 1200), ("comma", 1.2)):
        layout = FileFormat(decimal=mark, open_ended=True)
        assert rows_of(path, item_format=layout)[0]["price"] == [price]


@pytest.mark.parametrize("last", ["b,y", "b,y,2024-01-02 10:3"])
def test_a_log_that_ends_in_mid_line_is_refused(tmp_path, last):
    (path := tmp_path / "log.csv").write_text(f"user,item,time\na,x,2024-01-02 10:30\n{last}")
    with pytest.raises(HypersarError, match="line 3"):
        read_rows(path, DataSettings())


def test_an_item_is_found_and_filtered_by_any_of_its_variants(tmp_path):
    (tmp_path / "a.csv").write_text(
        "item,title,colour,sku,price,in_stock\n"
        "shirt,Shirt,red,SH-RED,20,false\nhat,Hat,red,HA-1,9,false\nshirt,,teal,ZQ-77,25,true\n"
    )
    hypersar.fit(None, items=tmp_path / "a.csv").save(tmp_path / "model")
    model = hypersar.load(tmp_path / "model")
    for where in (
        {"colour": "teal"},
        {"sku": "zq-77"},
        {"price": 20},
        {"price": 25},
        {"in_stock": True},
    ):
        assert found(model.recommend(where=where)) == ["shirt"]
    for query in ("teal", "ZQ-77"):
        answer = model.recommend(query=query)
        assert (answer["item"][0], answer.attrs["matches"]) == ("shirt", 1)
    cheaper = model.update(items=pd.DataFrame({"item": ["shirt"], "price": 5}))
    assert found(cheaper.recommend(where={"price": {"min": 6}})) == ["hat"]


def test_a_message_names_the_option_that_parts_tags_at_commas(warned):
    items = pd.DataFrame(
        {"item": [*"abc"], "title": "Cap", "Tags": ["summer, men", "summer", "men"]}
    )
    hypersar.fit(None, items=items, verbose=False)
    assert "'data.lists=[tags]'" in warned.pop()
    hypersar.fit(None, items=items, settings={"data.lists": []}, verbose=False)
    model = hypersar.fit(None, items=items, settings={"data.lists": ["tags"]}, verbose=False)
    model = model.update(
        items=pd.DataFrame({"item": ["d"], "title": "Hat", "tags": "sale; summer"})
    )
    assert sorted(found(model.recommend(where={"tags": "summer"}))) == [*"abd"]
    assert not warned


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"item": ["now"], "title": "Tea"}).to_excel(
            book, sheet_name="Now", index=False
        )
        old = pd.DataFrame({"item": ["old"], "title": "Tea", "description": "Stale"})
        old.to_excel(book, sheet_name="Old", index=False)
        book.sheets["Old"].sheet_state = "hidden"
    assert rows_of(path)[0]["item"] == ["now"]
    assert rows_of(path, item_format=FileFormat(sheet="Old"))[0]["item"] == ["old"]


def test_a_workbooks_cell_is_refused_by_its_line(tmp_path):
    rows = pd.DataFrame({"item": [*"ab"], "weight": [1, "heavy"]})
    rows.to_excel(tmp_path / "a.xlsx", startrow=3, index=False)
    with pytest.raises(HypersarError, match="line 6 of"):
        read_rows(tmp_path / "a.xlsx", DataSettings())


def test_ids_that_parquet_holds_as_a_range_are_a_column(tmp_path, monkeypatch):
    monkeypatch.setattr("hypersar.data.readers.frames.CHUNK_ROWS", 2)
    index = pd.RangeIndex(1, 4, name="item")
    pd.DataFrame({"title": [*"abc"]}, index).to_parquet(tmp_path / "a.parquet")
    assert [row["item"] + row["title"] for row in rows_of(tmp_path / "a.parquet")] == [
        [*"1a"],
        [*"2b"],
        [*"3c"],
    ]
