import io
import itertools
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.cli import main
from hypersar.data import demo
from hypersar.experiments.report import formats
from hypersar.experiments.report.tables import Table
from hypersar.experiments.report.web_page import as_html
from tests.helpers import ROOT

FORMAT_1 = ROOT / "tests" / "storage" / "format1"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    base = ["train", "-m", "data=demo", "emb=random", "train.epochs=4", f"out={folder}"]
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


def test_it_opens_with_the_best_run_its_lead_and_how_sure_that_is(cli, runs):
    def recall(pattern):
        found = (json.loads(path.read_text()) for path in runs.glob(f"{pattern}/metrics.json"))
        return 100 * np.mean([metrics["test"]["all"]["recall@20"] for metrics in found])

    best, other = recall("*seed*"), recall("*bm25*")
    text = cli("report", runs, "--format=markdown", "--against=bm25").out
    first, caveat, data = text.split("\n\n")[:3]
    lead = f"{best:.2f}%, {best - other:.2f} points ahead of bm25: more than chance"
    assert first.startswith(f"hypersar is best, with a recall@20 of {lead}")
    low, high = map(float, re.search(r"interval (\S+) to (\S+);", first).groups())
    assert (low + high) / 2 == pytest.approx(best - other, abs=0.01)
    assert caveat.startswith("With one seed for bm25,")
    assert data.startswith("The data is demo, split by time")
    assert f"| hypersar | **{best:.2f} ±" in text
    assert f"| bm25 | {other:.2f} |" in text
    assert "| **better** |" in text
    assert "was not tested" in cli("report", runs, "--no-tests").out


@pytest.mark.parametrize(("changed", "said"), [(0, "tie for the best"), (1, "may be chance")])
def test_a_slight_lead_is_not_called_best(cli, runs, tmp_path, changed, said):
    (original,) = runs.glob("*bm25*")
    other = shutil.copytree(original, tmp_path / "other")
    config = other / "config.yaml"
    config.write_text(config.read_text().replace("refit: true", "refit: false"))
    ranks = pd.read_parquet(other / "ranks.parquet")
    ranks.loc[ranks.index[ranks["rank"] > 20][:changed], "rank"] = 1
    ranks.to_parquet(other / "ranks.parquet")
    text = cli("report", original, other).out
    assert said in text.splitlines()[0]
    assert ("unclear" in text, "better" in text) == (True, False)


def test_new_slices_and_any_metric(cli, runs):
    (run,) = runs.glob("*bm25*")
    table = pd.read_csv(io.StringIO(cli("report", run, "--format=csv", "--metric=mrr@5").out))
    sliced = table.set_index("table").loc["mrr@5 by slice"]
    own = json.loads((run / "metrics.json").read_text())["test"]["slices"]
    for name in ("new_user", "repeat"):
        assert sliced[name.replace("_", " ")] == pytest.approx(100 * own[name]["mrr@5"])
    assert "mrr@7" in cli("report", run, "--metric=mrr@7", "--format=csv").out.splitlines()[0]


def test_a_run_of_format_1_reports_alone_and_beside_a_new_one(cli, tmp_path):
    old, plot = FORMAT_1 / "finished", tmp_path / "plot.svg"
    assert "The data is log.csv" in cli("report", old, "--plot", plot).out
    assert "NDCG@100 on valid" in plot.read_text()
    data = [f"data.path={FORMAT_1 / 'log.csv'}", f"data.items={FORMAT_1 / 'items.csv'}"]
    data += ["data.split=published", "data.anonymous=false", "data.columns.split=null"]
    cli("train", "data=table", *data, "model=ease", f"out={tmp_path / 'new'}")
    assert "Against hypersar" in cli("report", old, tmp_path / "new", "--format=html").out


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
    cli("train", "data=demo", "model=popular", "data.split=row", f"out={tmp_path}/other")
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
    assert "<script>" not in as_html(tables, ["<script>"], [[("<script>", b"")]])
    assert r"| \\input{x}\|\[red\] |" in formats.as_markdown(tables)
    assert r"\input" not in formats.as_latex(tables)
    assert "'=1+1" in formats.as_csv(tables)
    assert "'=a" in formats.as_csv(tables)


@pytest.mark.parametrize("key", ["data.items", "keyphrases.count"])
def test_runs_that_differ_in_their_catalogue_or_keyphrases_are_two_rows_and_tested(
    cli, tmp_path, key
):
    log, items = demo.generate_tastes()
    log.to_csv(tmp_path / "log.csv", index=False)
    items.to_csv(tmp_path / "a.csv", index=False)
    pd.concat([items, items[:5].assign(item=list("vwxyz"))]).to_csv(tmp_path / "b.csv", index=False)
    values = {"data.items": [tmp_path / "a.csv", tmp_path / "b.csv"], "keyphrases.count": [5, 50]}
    data = ["data=table", f"data.path={tmp_path}/log.csv", "model=counts"]
    for seed, value in enumerate(values[key]):
        cli("train", *data, f"{key}={value}", f"seed={seed}", f"out={tmp_path}/runs/{seed}")
    first, second = (f"counts {key}={getattr(value, 'name', value)}" for value in values[key])
    text = cli("report", tmp_path / "runs", "--format=markdown").out
    assert f"## Against {first}" in text
    assert re.search(rf"\| {second} \| \**(unclear|better|worse)", text)


def test_the_headline_and_the_table_give_one_verdict(cli, tmp_path):
    sweep = ["-m", "data=demo-tastes", "model=ease", "model.ridge=30,60,100,200,400,1000"]
    cli("train", *sweep, f"out={tmp_path}")
    runs, is_close = sorted(path.parent for path in tmp_path.glob("*/run.json")), []
    for pair in itertools.combinations(runs, 2):
        text = cli("report", *pair, "--metric=ndcg@10", "--format=markdown").out
        line = next(line for line in text.splitlines() if "| all | ndcg@10 |" in line)
        *_, plain, adjusted = (cell.strip(" \\<") for cell in line.strip("|").split("|"))
        assert ("more than chance" in text) == ("unclear" not in line)
        assert f" {adjusted} after Holm's correction" in text
        is_close.append(float(plain) < 0.05 <= float(adjusted))
    assert any(is_close)


def test_what_is_left_out_or_damaged_is_named(cli, runs, tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError("No space left on device")

    whole = shutil.copytree(next(runs.glob("*bm25*")), tmp_path / "whole")
    monkeypatch.setattr("hypersar.experiments.run.save_ranker", fail)
    cli("train", "data=demo", "model=popular", f"out={tmp_path / 'broken'}")
    assert (
        f"{tmp_path / 'broken'}: it is not finished" in cli("report", tmp_path, "--format=html").out
    )
    ranks = whole / "ranks.parquet"
    ranks.write_bytes(ranks.read_bytes()[:2000])
    for command in ("report", "simulate"):
        done = cli(command, whole)
        assert (done.code, f"{ranks} is cut short" in done.err) == (1, True)
