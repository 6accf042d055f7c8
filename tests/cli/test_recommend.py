import json

import pandas as pd
import pytest

from hypersar.api import batches as batch
from tests.helpers import quick_fit, random_log, run_command

TITLES = ["<script>", "=1+1", "[red]", "\x1b[31m:smile:"]


@pytest.fixture(scope="module")
def odd_titles(tmp_path_factory):
    items = pd.DataFrame({"item": [f"i{n}" for n in range(4)], "title": TITLES})
    quick_fit(random_log(), items=items).save(folder := tmp_path_factory.mktemp("odd"))
    return folder


def test_json_equals_the_python_api(cli, demo_run, demo_model):
    answer = json.loads(
        cli("recommend", demo_run, "--user", "2", "--query", "R&B 1e3", "--json").out
    )
    assert answer["items"] == demo_model.recommend("2", query="R&B 1e3").to_dict("records")
    assert answer["unknown_words"] == ["1e3"]


def test_ranking_imports_no_training_library(demo_run):
    imports = run_command(
        "recommend",
        demo_run,
        "--user",
        "2",
        "--query",
        "acid jazzz grooves",
        PYTHONPROFILEIMPORTTIME="1",
    ).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"torch", "torch_geometric", "transformers", "fasttext", "hydra"}


def test_titles_stay_text_in_the_terminal(cli, odd_titles):
    shown = cli("recommend", odd_titles, "-k", 99).out
    assert all(title in shown for title in [*TITLES[:3], ":smile:"])
    assert "\x1b" not in shown


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.jsonl", "out.parquet"])
def test_a_batch_answers_everyone_and_reports_the_unknown_user(
    cli, demo_run, demo_model, tmp_path, monkeypatch, name
):
    monkeypatch.setattr(batch, "ANSWER_ROWS_AT_ONCE", 4)
    (tmp_path / "in.csv").write_text("User;Query\n2;jazz\nnobody;\n\n3;\n")
    done = cli(
        "recommend",
        demo_run,
        "--requests",
        tmp_path / "in.csv",
        "--output",
        tmp_path / name,
        "-k",
        3,
    )
    assert done.code == 0
    assert "'nobody'" in done.err
    if "sv" in name:
        table = pd.read_csv(tmp_path / name, sep="\t" if "tsv" in name else ",")
    else:
        table = (
            pd.read_json(tmp_path / name, lines=True)
            if "json" in name
            else pd.read_parquet(tmp_path / name)
        )
    assert list(table["rank"]) == [1, 2, 3] * 3
    assert list(table["source"][::3]) == ["user", "popularity", "user"]
    assert list(table["item"][:3]) == list(demo_model.recommend("2", "jazz", k=3)["item"])


def test_formulas_stay_text_in_a_csv(cli, odd_titles, tmp_path):
    (tmp_path / "in.csv").write_text("user\n-7\n")
    cli(
        "recommend",
        odd_titles,
        "--requests",
        tmp_path / "in.csv",
        "--output",
        tmp_path / "out.csv",
        "-k",
        99,
    )
    table = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert "'=1+1" in set(table["title"])
    assert set(table["user"]) == {"-7"}


def test_a_bad_batch_overwrites_nothing(cli, demo_run, tmp_path):
    (path := tmp_path / "in.csv").write_text("person\n2\n")
    (output := tmp_path / "out.csv").write_text("earlier")
    assert (
        "no column 'user'" in cli("recommend", demo_run, "--requests", path, "--output", output).err
    )
    assert "would be lost" in cli("recommend", demo_run, "--requests", path, "--output", path).err
    assert (path.read_text(), output.read_text()) == ("person\n2\n", "earlier")


def test_mistakes_get_a_message(cli, demo_run, tmp_path):
    assert "no model" in cli("recommend", tmp_path).err
    assert "at least 1" in cli("recommend", demo_run, "-k", 0).err
    assert "no item 'x'" in cli("recommend", demo_run, "--similar", "x").err
