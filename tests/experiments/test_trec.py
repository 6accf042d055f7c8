"""Figures by query beside trec_eval's, and another system's run as a row of a report."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import pytrec_eval

from hypersar.cli import main
from hypersar.data import demo
from hypersar.experiments.trec import read_run
from tests.helpers import ROOT, train_table

MEASURES = {"ndcg@10": "ndcg_cut_10", "ndcg@20": "ndcg_cut_20", "recall@20": "recall_20"}
MEASURES |= {"map@100": "map_cut_100"}


def spaced(frame):
    return frame.assign(item=frame["item"].str.replace("-", ' 5%\u00a0"é" '))


def trec_eval(qrels, run):
    """Return its figures for each query. MRR has no cut-off there, so that is made here."""
    with qrels.open(encoding="utf-8") as judged, run.open(encoding="utf-8") as ranked:
        evaluator = pytrec_eval.RelevanceEvaluator(
            judged := pytrec_eval.parse_qrel(judged), {*MEASURES.values(), "recip_rank"}
        )
        # It wraps trec_eval 9, whose scores are single precision, so it is given their order.
        scores = {
            qid: pd.Series(own).rank(method="dense").to_dict()
            for qid, own in pytrec_eval.parse_run(ranked).items()
        }
        found = pd.DataFrame(evaluator.evaluate(scores)).T
    found["mrr@10"] = found["recip_rank"].where(found["recip_rank"] > 0.0999, 0)
    found = found.rename(columns={theirs: ours for ours, theirs in MEASURES.items()})
    return found[[*MEASURES, "mrr@10"]].reindex(list(judged), fill_value=0)


def check(run, folder):
    theirs = trec_eval(folder / "qrels.txt", folder / "run.txt")
    rows = pd.read_parquet(folder / "test.parquet").dropna(subset="qid")
    is_search = (rows["query"] != "").groupby(rows["qid"]).first()[theirs.index]
    ours = json.loads((run / "metrics.json").read_text())["test"]
    assert len(rows) == ours["all"]["count"] > len(theirs)
    for kind, own in {
        "all": theirs,
        "search": theirs[is_search],
        "rec": theirs[~is_search],
    }.items():
        wanted = own.mean().to_dict() | {"count": len(own)}
        assert ours[kind]["by_query"] == pytest.approx(wanted, abs=1e-6)
        assert 0 < wanted["map@100"] < 1


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Popularity ties often, and a user has many held-out items."""
    folder = tmp_path_factory.mktemp("trec")
    spaced(demo.generate_tastes()[0]).to_parquet(folder / "log.parquet")
    data = ["data=table", f"data.path={folder}/log.parquet"]
    main(["train", *data, "model=popular", f"out={folder}/run"])
    main(["export", str(folder / "run"), "--trec", str(folder / "trec")])
    return folder


def test_by_query_is_trec_evals_with_ties_and_spaces(exported):
    check(exported / "run", exported / "trec")
    parts = [
        pd.read_parquet(exported / "trec" / f"{part}.parquet")
        for part in ("train", "valid", "test")
    ]
    log = pd.read_parquet(exported / "log.parquet")
    assert sorted(pd.concat(parts)[list(log)].to_numpy().tolist()) == sorted(
        log.to_numpy().tolist()
    )


@pytest.mark.usefixtures("_brief_reranker")
def test_so_it_is_with_a_reranker_times_events_and_visits(cli, tmp_path):
    log, items = map(spaced, demo.generate())
    done = train_table(cli, tmp_path, log, "train.max_epochs=2", "refit=false", items=items)[0]
    assert "By query, as trec_eval has it, search: ndcg@10" in done.out
    assert cli("export", tmp_path / "run", "--trec", tmp_path / "trec").code == 0
    check(tmp_path / "run", tmp_path / "trec")


def report(cli, *paths):
    done = cli("report", *paths, "--format=csv")
    assert done.code == 0, done.err
    return pd.read_csv(io.StringIO(done.out)).set_index(["table", "run"]).sort_index(), done.err


def test_an_outside_run_is_scored_as_trec_eval_does_and_tested(cli, exported, tmp_path):
    own = pd.read_csv(exported / "trec" / "run.txt", sep=" ", header=None, quoting=3)
    # Some scores tie, and others differ only in double precision.
    scores = np.random.default_rng(0).integers(5, size=len(own)) + 1 + 1e-10 * (own[3] % 3)
    other = own.assign(score=scores)[[0, 1, 2, 3, "score", 5]]
    other = other[other[0] != other[0][0]].sample(frac=1, random_state=0)
    other.to_csv(tmp_path / "other.run", sep="\t", header=False, index=False, quoting=3)
    tables, said = report(
        cli, exported / "run", exported / "trec" / "run.txt", tmp_path / "other.run"
    )
    assert "lacks 1 of" in said
    wanted = trec_eval(exported / "trec" / "qrels.txt", tmp_path / "other.run").mean()
    got = tables.loc["By query", "other.run"].iloc[-1][wanted.index]
    np.testing.assert_allclose(got.astype(float) / 100, wanted, atol=1e-6)
    assert {*tables.loc["Against popular", "other.run"]["verdict"]} == {"worse"}
    assert not tables.loc["Against popular", "run.txt"]["difference"].any()
    page = cli("report", exported / "run", tmp_path / "other.run", "--format=html", "--user=2")
    assert "other.run" in page.out


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("q Q0 a 1 1700000001 x\nq Q0 b 2 1700000000 x\n", ["a", "b"]),
        ("q Q0 a 1 2e-60 x\nq Q0 b 2 1e-60 x\nq Q0 c 3 -inf x\n", ["a", "b", "c"]),
        ("q Q0 a 1 2 x\nq Q0 b 2 2.0 x\nq Q0 B 3 2 x", ["b", "a", "B"]),
        ("# BM25\nq Q0 a#1 1 2 x\n\n  #q Q0 c 2 9 x\nq Q0 #b 2 1 x\n", ["a#1", "#b"]),
        ("q Q0 a\u00a0b 1 9 x\nq Q0 c 2 8 x\n", ["a\u00a0b", "c"]),
        ("q Q0 a 1 2 my run\r\nq\tQ0\tb\t2\t3\tmy second run\r\n", ["b", "a"]),
    ],
)
def test_close_scores_comments_and_tags_with_spaces_are_read(tmp_path, text, order):
    (tmp_path / "run.txt").write_bytes(text.encode())
    wanted = [["q", docno, rank] for rank, docno in enumerate(order, 1)]
    assert read_run(tmp_path / "run.txt").to_numpy().tolist() == wanted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no TREC run"),
        ("{qid} 0 a 1\n", "no TREC run"),
        ("{qid} Q0 a 1 2 x\n{qid} Q0 b 2\n", "no TREC run"),
        ("{qid} Q0 a 1 high x\n", "no TREC run"),
        ("# only a comment\n", "no results"),
        ("# a comment\n{qid} Q0 a 1 nan x\n", "line 2"),
        ("{qid} Q0 a 1 2 x\n{qid} Q0 a 2 1 x\n", "twice"),
        ("{qid} Q0 17 1 2 x\n", "no held-out item"),
        ("7 Q0 a 1 2 x\n", "none of these runs"),
    ],
)
def test_a_bad_run_file_is_refused(cli, exported, tmp_path, text, cause):
    qid = (exported / "trec" / "qrels.txt").read_text(encoding="utf-8").split()[0]
    (tmp_path / "bad.txt").write_text(text.format(qid=qid))
    assert cause in cli("report", exported / "run", tmp_path / "bad.txt").err


def test_a_run_that_has_forgotten_someone_does_not_export_them(cli, exported, tmp_path):
    run = shutil.copytree(exported / "run", tmp_path / "run")
    assert cli("update", run, "--forget", "2").code == 0
    assert "has been updated" in cli("export", run, "--trec", tmp_path / "trec").err
    assert not (tmp_path / "trec").exists()
    assert "Against popular" in cli("report", run, exported / "trec" / "run.txt").out


def test_a_run_of_an_earlier_release_is_not_exported(cli, tmp_path):
    old = ROOT / "tests" / "storage" / "format1" / "finished"
    assert "earlier release" in cli("export", old, "--trec", tmp_path / "trec").err
