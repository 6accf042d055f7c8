import io
import json

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.cli import main
from hypersar.experiments.report import formats
from hypersar.experiments.report.tables import Table


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    base = ["train", "-m", "data=demo-tastes", "emb=random", "train.epochs=4", f"out={folder}"]
    main([*base, "seed=0,1"])
    main([*base, "model=bm25"])
    return folder


def test_the_numbers_are_the_runs_own(cli, runs):
    table = pd.read_csv(io.StringIO(cli("report", runs, "--format=csv", "--against=bm25").out))
    own = [json.loads(path.read_text())["test"] for path in runs.glob("*seed*/metrics.json")]
    values = [100 * metrics["search"]["ndcg@20"] for metrics in own]
    line = table.set_index(["table", "run"]).loc["Search", "hypersar"].squeeze()
    assert (line["seeds"], line["rows"]) == (2, own[0]["search"]["count"])
    assert line["ndcg@20"] == pytest.approx(np.mean(values))
    assert line["ndcg@20 sd"] == pytest.approx(np.std(values, ddof=1))
    tests = table[table["table"] == "Against bm25"].set_index(["kind", "metric"])
    assert tests.loc["rec", "recall@20"]["difference"] > 5
    assert tests.loc["rec", "recall@20"]["p (Holm)"] < 0.01
    search = table[table["table"] == "Search"]["recall@20"].to_numpy()
    sliced = table[table["table"] == "recall@20 by slice"][["one word", "longer query"]].to_numpy()
    assert ((sliced.min(axis=1) <= search) & (search <= sliced.max(axis=1))).all()


@pytest.mark.parametrize(
    ("suffix", "mark"), [("md", "| --- |"), ("tex", r"$\pm$"), ("html", "data:image/png;base64,")]
)
def test_each_format_shows_the_rankings_side_by_side(cli, runs, tmp_path, suffix, mark):
    done = cli("report", runs, "--user=2", "--query=r&b", "--output", tmp_path / f"a.{suffix}")
    assert done.code == 0
    text = (tmp_path / f"a.{suffix}").read_text()
    assert mark in text
    assert "://" not in text
    for run in (*runs.glob("*seed-0*"), *runs.glob("*bm25*")):
        assert hypersar.load(run).recommend("2", "r&b")["title"][0] in text


def test_different_splits_are_listed_but_never_paired(cli, runs, tmp_path):
    cli("train", "data=demo-tastes", "model=popular", "data.seed=1", f"out={tmp_path}/other")
    refused = cli("report", runs, tmp_path)
    assert (refused.code, "different splits" in refused.err) == (1, True)
    assert "popular" in cli("report", runs, tmp_path, "--no-tests").out


def test_runs_with_other_settings_are_not_averaged(cli, tmp_path):
    cli("train", "-m", "data=demo-tastes", "model=ease", "model.ridge=1,50", f"out={tmp_path}")
    assert "Against ease model.ridge=1" in cli("report", tmp_path, tmp_path).out


def test_mistakes_get_a_message(cli, runs, tmp_path):
    assert "no run folder" in cli("report", tmp_path).err
    assert "exactly one of these rows" in cli("report", runs, "--against=jsr").err


def test_users_text_stays_text():
    tables = [Table("<b>", "", pd.DataFrame({"=a": ["<script>", "=1+1", r"\input{x}|[red]"]}))]
    assert "<script>" not in formats.as_html(tables, b"")
    assert r"| \\input{x}\|\[red\] |" in formats.as_markdown(tables)
    assert r"\input" not in formats.as_latex(tables)
    assert "'=1+1" in formats.as_csv(tables)
    assert "'=a" in formats.as_csv(tables)
