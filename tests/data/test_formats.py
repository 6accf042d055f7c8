"""One log, catalogue or table of requests reads the same from every format and dtype."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypersar.data.readers.items import read_catalogue
from hypersar.data.readers.requests import read_requests
from hypersar.data.sources.table import from_frame
from hypersar.training.epochs import Epochs
from hypersar.training.fitting import Fitting
from hypersar.util.errors import HypersarError
from hypersar.util.settings import ColumnNames, DataSettings
from tests.helpers import fitted, fitting

WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "a.jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}
ID_TYPES = ("int32", "uint64", "float32", "float64", "Int64", "double[pyarrow]", "category", object)


def in_every_format(frame, folder):
    yield frame
    for name, write in WRITERS.items():
        write(frame, folder / name)
        yield folder / name
    yield pd.read_parquet(folder / "a.parquet", dtype_backend="pyarrow")


@settings(max_examples=5)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 3),
            st.integers(0, 2**24 - 1),
            st.sampled_from(["", "none", "1984", 'a "b", c', "Björk\nアニメ"]),
            st.integers(10**9, 2 * 10**9),
            st.sampled_from([0.5, 1.0, 1200.0]),
        ),
        min_size=3,
        max_size=12,
    )
)
def test_a_log_gives_the_same_rows_and_model(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("log")
    frame = pd.DataFrame(rows, columns=["user", "item", "query", "time", "weight"])
    sources = [*in_every_format(frame.assign(time=pd.to_datetime(frame["time"], unit="s")), folder)]
    for number, dtype in enumerate(ID_TYPES):
        sources.append(frame.astype({"user": dtype, "item": dtype}))
        sources[-1].to_parquet(folder / f"{number}.parquet")
        sources.append(folder / f"{number}.parquet")
    digests, job = set(), fitting(None, "eval=none", "train.epochs=1", "model.dim=4")
    for source in sources:
        dataset = from_frame(source, None, DataSettings())
        log = dataset.log
        ids = (map(int, log.users.names[log.user]), map(int, log.items.names[log.item]))
        assert list(zip(*ids, log.queries[log.query], log.time, log.weight, strict=True)) == rows
        ranker = fitted(
            Fitting(job.settings, dataset, Epochs(job.settings.train, job.epochs.processes))
        )
        digests.add((dataset.fingerprint(), log.dated, ranker.scorer.items.tobytes()))
    assert len(digests) == 1


def test_a_catalogue_gives_the_same_typed_columns(tmp_path):
    columns = {
        "item": ["007", "7", "NA"],
        "title": ["1984", None, "A | B"],
        "price": [9.99, None, 1200.0],
        "stock": [3, 0, 7],
        "code": ["007", "12", None],
        "country": ["NA", "DE", None],
        "new": [True, None, False],
        "tags": [["a", "b's, c"], ["12"], None],
    }
    narrow = pd.DataFrame(columns).astype({"price": "float32[pyarrow]"})
    for source in [*in_every_format(pd.DataFrame(columns), tmp_path), narrow]:
        table = read_catalogue(source, DataSettings()).table
        assert table.to_pydict() == columns
        assert " ".join(map(str, table.schema.types)) == (
            "string string double double string string bool list<item: string>"
        )


def test_lists_and_gaps_as_text_files_spell_them(warned):
    frame = pd.DataFrame(
        {
            "tags": ["a|b", str(np.array(["c", "d"])), "NULL"],
            "price": ["12,5", "n/a", "1e3"],
            "size": ["10", "12", "XL"],
        },
        index=pd.Index([1, 2, 3], name="Item"),
    )
    assert read_catalogue(frame, DataSettings()).table.to_pydict() == {
        "item": ["1", "2", "3"],
        "tags": [["a", "b"], ["c", "d"], None],
        "price": [12.5, None, 1000],
        "size": ["10", "12", "XL"],
    }
    assert warned == ["The attribute 'size' is text, as 'XL' is not a plain number."]


def test_odd_rows_of_a_catalogue_are_reported(tmp_path, warned):
    text = "item,title,price\na,,1\na,Tea,2\n,Lost,3\n,,\nitem,title,price\nTotal,,6\n"
    (tmp_path / "a.csv").write_text(text)
    table = read_catalogue(tmp_path / "a.csv", DataSettings()).table
    assert table.to_pydict() == {
        "item": ["a", "Total"],
        "title": ["Tea", None],
        "price": [[1, 2], [6]],
    }
    assert warned == [
        "Dropped 1 rows of the catalogue that have no item.",
        "1 rows of the catalogue repeat an item (first: 'a'), and are read as its variants.",
        "1 items of the catalogue have no title (last: 'Total').",
    ]


@pytest.mark.parametrize("in_log", ["sku", "item"])
def test_a_name_need_only_be_in_the_file_that_uses_it(in_log):
    log, items = (
        pd.DataFrame({"user": ["a"], in_log: [7]}),
        pd.DataFrame({"sku": [7], "name": "Tea"}),
    )
    named = DataSettings(columns=ColumnNames(item="sku", title="name"))
    assert list(from_frame(log, items, named).log.catalogue.titles) == ["Tea"]
    with pytest.raises(HypersarError, match="no column '(sku|name)'"):
        from_frame(log, None, named)
    with pytest.raises(HypersarError, match="no column 'nmae'"):
        from_frame(log, items, DataSettings(columns=ColumnNames(item="sku", title="nmae")))


def test_a_log_and_a_catalogue_that_share_no_id_are_pointed_out():
    log, items = pd.DataFrame({"user": "a", "item": ["012"]}), pd.DataFrame({"item": ["12"]})
    (warning,) = from_frame(log, items, DataSettings()).warnings
    assert "share no id. The log has '012', and the catalogue '12'" in warning
    assert not from_frame(log.astype({"item": float}), items, DataSettings()).warnings


def test_requests_keep_their_histories_and_their_empty_lines(tmp_path, warned):
    columns = {"user": ["2", "", ""], "query": ["jazz", "", ""], "history": [["7", "8"], [], ["9"]]}
    for source in in_every_format(pd.DataFrame(columns), tmp_path):
        assert pd.concat(read_requests(source)).to_dict("list") == columns
    (tmp_path / "a.csv").write_text("user,query\n\n2,NULL\n,\n\n")
    read = pd.concat(read_requests(tmp_path / "a.csv"))
    assert read.to_dict("list") == {"user": ["2", ""], "query": ["", ""]}
    assert warned[-1] == "1 requests are empty, and get the most popular items."
