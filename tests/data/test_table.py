import csv as csv_module
import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from hypersar.data.readers import frames
from hypersar.data.sources import load_dataset
from hypersar.data.sources.table import from_frame
from hypersar.util.errors import HypersarError
from hypersar.util.settings import ColumnNames, DataSettings, FileFormat
from tests.helpers import random_log

AWKWARD_IDS = ["007", "7", "NA", "null", "nan", "1e3", "1000", "12345678901234567890"]


@pytest.fixture
def clean():
    rows = random_log()
    rows.loc[: len(AWKWARD_IDS) - 1, "user"] = rows.loc[: len(AWKWARD_IDS) - 1, "item"] = (
        AWKWARD_IDS
    )
    rows.loc[:3, "query"] = ['say "hi", ok; fine', "none", "アニメ", "two\nlines"]
    hours = np.random.default_rng(0).permutation(len(rows)) * 50
    return rows.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, unit="h"))


def load(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_dataset(DataSettings(path=str(path), **options))


def csv(rows, **options):
    return rows.to_csv(index=False, **options)


SPELLINGS = {
    "plain": csv,
    "semicolons": lambda rows: csv(rows, sep=";"),
    "tabs": lambda rows: csv(rows, sep="\t"),
    "all quoted": lambda rows: csv(rows, quoting=1),
    "byte-order mark": lambda rows: "\ufeff" + csv(rows),
    "crlf": lambda rows: csv(rows, lineterminator="\r\n"),
    "upper-case header": lambda rows: csv(rows.rename(columns=str.upper)),
    "padded header": lambda rows: csv(rows.rename(columns=lambda name: f" {name} ")),
    "empty rows": lambda rows: "\n" + csv(rows).replace("\nu1", "\n\n,,,\nu1") + "\n\n",
    "title": lambda rows: 'Clicks by user, "May\n\n' + csv(rows),
    "index column": lambda rows: rows.to_csv(),
    "two files joined": lambda rows: csv(rows[:50]) + csv(rows[50:]),
    "day first": lambda rows: csv(rows, date_format="%d/%m/%Y %H:%M"),
    "month first": lambda rows: csv(rows, date_format="%m/%d/%y %I:%M %p"),
    "dotted": lambda rows: csv(rows, date_format="%d.%m.%Y %H:%M"),
    "year first": lambda rows: csv(rows, date_format="%Y/%m/%d %H:%M"),
    "month names": lambda rows: csv(rows, date_format="%b %d, %Y %H:%M"),
    "zoned": lambda rows: csv(rows, date_format="%Y-%m-%dT%H:%M:%S+02:00"),
    "epoch": lambda rows: csv(rows.assign(time=rows["time"].astype("int64"))),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, clean, spelling):
    dataset = load(tmp_path / "log.csv", SPELLINGS[spelling](clean))
    log = dataset.log
    assert list(log.users.names[log.user]) == list(clean["user"])
    assert list(log.queries[log.query]) == list(clean["query"])
    assert dataset.fingerprint() == from_frame(clean, None, DataSettings()).fingerprint()


@pytest.mark.parametrize(
    "name",
    [
        "a.csv.gz",
        "a.csv.zip",
        "a.csv.xz",
        "a.csv.bz2",
        "a.jsonl",
        "a.jsonl.gz",
        "a.parquet",
        "a.xlsx",
    ],
)
def test_every_format_reads_the_same(tmp_path, clean, name, monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_ROWS", 40)
    path = tmp_path / name
    if "json" in name:
        clean.to_json(path, orient="records", lines=True, date_format="iso")
    elif "xlsx" in name:
        clean.to_excel(path, index=False, startrow=2, startcol=1)
    else:
        clean.to_parquet(path) if "parquet" in name else clean.to_csv(path, index=False)
    assert load(path).fingerprint() == from_frame(clean, None, DataSettings()).fingerprint()


def test_json_numbers_keep_their_spelling(tmp_path):
    lines = (
        '{"user": 1e3, "item": 12345678901234567890}\n{"user": 1000, "item": 1, "query": null}\n'
    )
    log = load(tmp_path / "a.jsonl", lines).log
    assert set(log.users.names) == {"1e3", "1000"}
    assert set(log.items.names) == {"12345678901234567890", "1"}
    assert not log.is_search.any()


def test_integer_ids_survive_gaps_in_a_frame():
    rows = pd.DataFrame({"user": [1, 2, None], "item": [7, 8, 9], "query": [None, " ", "x"]})
    dataset = from_frame(rows, None, DataSettings())
    assert set(dataset.log.users.names) == {"1", "2"}
    assert dataset.log.is_anonymous.tolist() == [False, False, True]
    assert dataset.log.is_search.tolist() == [False, False, True]


def test_every_dropped_or_altered_row_is_reported(tmp_path):
    text = "who;item;stars;extra\na;x;4,5;\n;x;5;\nb;;5;\nb ;y;5;\nc;y;1;\n"
    dataset = load(
        tmp_path / "a.csv",
        text,
        min_rating=3.5,
        anonymous=False,
        columns=ColumnNames(user="Who", rating="stars"),
    )
    assert len(dataset.log) == 2
    for expected in (
        "Read 5 rows",
        "1 rows with no user",
        "1 rows with no item",
        "1 rows rated under 3.5",
        "Trimmed",
        "extra",
    ):
        assert expected in " ".join(dataset.notes + dataset.warnings)


def test_a_titles_table_may_have_bare_quotes_and_unused_items(tmp_path):
    (tmp_path / "items.tsv").write_text('item\ttitle\nx\t"Weird Al" Yankovic\nnew\tFresh\n')
    log = load(tmp_path / "a.csv", "user,item\na,x\n", items=str(tmp_path / "items.tsv")).log
    assert dict(zip(log.items.names, log.catalogue.titles, strict=True)) == {
        "x": '"Weird Al" Yankovic',
        "new": "Fresh",
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "user,item\n", "No rows"),
        ("a.csv", "user,product\na,b\n", "no column 'item'.*user, product"),
        ("a.csv", "user,item,USER\na,b,c\n", "more than one column"),
        ("a.csv", "user,item,query\na,b,c\na,b,c,d\n", "line 3 has 4 cells"),
        ("a.csv", "user,item,query,time\na,b,red, shoes,\n", "line 2 has 5 cells"),
        ("a.csv", "user,item,weight\na,b,1\na,b,-2\n", "weight '-2' in data row 2"),
        ("a.csv", 'user,item,weight\na,b,"1,200"\n', "weight '1,200'"),
        ("a.csv", "1,2,jazz\n", r"no header.*data.format.header=\["),
        ("a.csv", "user item\na b\n", "data.format.separator"),
        ("a.xlsx", "user,item\n", "not a readable workbook"),
        ("a.jsonl", '{"user": "a", "item": ["b", "c"]}', "column 'item'.*One value"),
        ("a.csv", 'user,item,query\na,b,"c\na,b,d\n', "line 2 has a double quote"),
        ("a.csv", 'user,item,query\na,b,"c\na,b,d\na,b,12"\n', "line 2 opens a double quote"),
        (
            "a.csv",
            "user,item\nBjörk,b\n".encode("cp1252"),
            "not UTF-8.*data.format.encoding=cp1252",
        ),
        ("a.csv", "user,item,time\na,b,01/02/2024\n", "ambiguous.*01/02/2024"),
        ("a.csv", "user,item,time\na,b,2024-01-01\na,b,soon\n", "time 'soon'"),
        ("a.csv", "user,item,time\na,b,17\na,b,\n", "time ''"),
        ("a.csv.gz", gzip.compress(b"user,item\n" + b"a,b\n" * 99, mtime=0)[:-9], "Could not read"),
        ("a.jsonl", '{"user": "a", "item": "b"}\n{"user"\n', "line 2"),
        ("a.parquet", "user,item\n", "Could not read"),
        ("a.csv", None, "no file"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, name, content, cause):
    with pytest.raises(HypersarError, match=cause):
        load(tmp_path / name, content)


def test_an_optional_column_that_was_named_must_exist(tmp_path):
    with pytest.raises(HypersarError, match="no column 'search'"):
        load(tmp_path / "a.csv", "user,item\na,b\n", columns=ColumnNames(query="search"))


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("user,item\nBjörk,€5\n".encode("cp1252"), {"encoding": "cp1252"}),
        ("user\titem\r\nBjörk\t€5\r\n".encode("utf-16"), {"encoding": "utf-16"}),
        ("\ufeffuser\titem\nBjörk\t€5\n", {"encoding": "UTF8", "separator": "\\t"}),
        ("Björk,€5\n", {"header": ["user", "item"]}),
        ("user::item\nBjörk::€5\n", {}),
        ('€5::"a, b::Björk\n', {"header": ["item", "other", "user"]}),
        ("user item\nBjörk €5\n", {"separator": " "}),
    ],
)
def test_one_option_reads_a_file_that_does_not_explain_itself(tmp_path, content, layout):
    log = load(tmp_path / "a.dat", content, format=FileFormat(**layout)).log
    assert (list(log.users.names), list(log.items.names)) == (["Björk"], ["€5"])


def test_a_workbooks_sheet_is_found_by_its_columns_or_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"notes": ["hello"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame({"item": [7], "title": ["Tea"]}).to_excel(book, sheet_name="Items")
        pd.DataFrame({"user": ["a"], "item": [7], "query": ["x"]}).to_excel(book, sheet_name="May")
    assert list(load(path, items=str(path)).log.catalogue.titles) == ["Tea"]
    with pd.ExcelWriter(path, mode="a") as book:
        pd.DataFrame({"user": ["b"], "item": [7], "query": ["x"]}).to_excel(book, sheet_name="June")
    with pytest.raises(HypersarError, match="May, June.*data.format.sheet"):
        load(path)
    assert list(load(path, format=FileFormat(sheet="June")).log.users.names) == ["b"]


def test_a_databases_nulls_are_blanks_and_are_counted(tmp_path):
    text = "user,item,query\nNULL,x,null\na,x,\\N\nnull,x,NULL\n"
    dataset = load(tmp_path / "a.csv", text)
    log = dataset.log
    assert list(log.users.spelt(log.user)) == ["", "a", "null"]
    assert list(log.queries[log.query]) == ["null", "", ""]
    assert [warning[:12] for warning in dataset.warnings] == ["Read 1 user ", "Read 2 query"]
    assert load(tmp_path / "a.csv", nulls=[]).log.is_search.all()


def test_a_very_long_cell_is_read_and_the_parsers_limit_is_put_back(tmp_path):
    limit = csv_module.field_size_limit()
    log = load(tmp_path / "a.csv", f"user,item,query\na,b,{'x' * 200_000}\n").log
    assert (len(log.queries[1]), csv_module.field_size_limit()) == (200_000, limit)


def test_a_log_with_no_user_column_says_so(tmp_path):
    dataset = load(tmp_path / "a.csv", "customer,item\na,b\n")
    assert dataset.log.is_anonymous.all()
    assert "customer, item. If one holds users, set data.columns.user" in dataset.warnings[0]


def test_headlines_are_not_taken_for_titles(tmp_path):
    text = "user,item,title\na,x,Great\nb,x,Awful\na,y,Fine\nb,y,Broke\n"
    dataset = load(tmp_path / "a.csv", text)
    assert not any(dataset.log.catalogue.titles)
    assert "title column is not used" in dataset.warnings[0]


def test_an_archive_is_read_only_if_it_holds_one_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.json.csv.zip", "w") as packed:
        packed.writestr("__MACOSX/._a.csv", "junk")
        packed.writestr("a.csv", "user,item\na,b\n")
    assert len(load(path).log) == 1
    with zipfile.ZipFile(path, "a") as packed:
        packed.writestr("b.csv", "user,item\nc,d\n")
    with pytest.raises(HypersarError, match="holds 2 files"):
        load(path)


def test_half_an_emoji_does_not_stop_a_json_file(tmp_path):
    text = r'{"user": 1e3, "item": "b", "query": "\ud83d\ude00 hi \ud83d"}'
    log = load(tmp_path / "a.jsonl", text).log
    assert (log.users.names[0], log.queries[1]) == ("1e3", "😀 hi ?")
