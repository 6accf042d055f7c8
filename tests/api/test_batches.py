import numpy as np
import pandas as pd
import pytest
import torch

from hypersar.api.batches import answer_file
from hypersar.ranking.request import Request
from hypersar.util.errors import HypersarError
from tests.helpers import quick_fit, random_log


@pytest.fixture(scope="module")
def model():
    rows = random_log()
    return quick_fit(rows.assign(item=rows["item"].str[1:].astype(int)), model="ease")


def test_a_history_and_an_empty_request_are_answered_as_single_ones_are(model):
    requests = pd.DataFrame({"user": None, "history": [[3, 5], None, "7|8"]})
    many = model.recommend_many(requests, k=3)
    for number, history in enumerate([[3, 5], [], [7, 8]]):
        alone = model.recommend(history=history, k=3)
        assert list(many[many["request"] == number]["item"]) == list(alone["item"])
    assert list(many["source"][::3]) == ["history", "popularity", "history"]


def test_an_item_is_denied_however_its_id_is_held(model):
    best = model.recommend(k=2)
    ids = best["item"].astype(int).tolist()
    for deny in (best, np.array(ids, np.float32), torch.tensor(ids), [f" {id} " for id in ids]):
        assert not model.recommend(deny=deny)["item"].isin(best["item"]).any()
        assert not model.recommend_many(deny=deny)["item"].isin(best["item"]).any()


@pytest.mark.parametrize("name", ["a.csv.zip", "a.CSV.gz", "a.json.csv"])
def test_answers_are_written_in_the_format_that_the_suffix_names(model, tmp_path, name):
    answer_file(model.ranker, None, tmp_path / name, Request(k=1))
    assert list(pd.read_csv(tmp_path / name)["user"]) == list(model.recommend_many(k=1)["user"])
    with pytest.raises(HypersarError, match="workbook"):
        answer_file(model.ranker, None, tmp_path / "a.xlsx", Request())


@pytest.mark.parametrize("name", ["run.trec", "answers", "a.parquet.gz"])
def test_a_suffix_that_names_no_format_is_refused(model, tmp_path, name):
    with pytest.raises(HypersarError, match="--output"):
        answer_file(model.ranker, None, tmp_path / name, Request())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["", ".bz2", ".gz", ".xz", ".zip"])
def test_a_full_disk_is_an_error_and_the_old_file_is_kept(model, tmp_path, suffix):
    resource = pytest.importorskip("resource")
    (output := tmp_path / f"a.csv{suffix}").write_text("good")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    answer_file(model.ranker, None, tmp_path / "warm.csv", Request())
    resource.setrlimit(resource.RLIMIT_FSIZE, (60, usual[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            answer_file(model.ranker, None, output, Request())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert output.read_text() == "good"
