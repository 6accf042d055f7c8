import shlex

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from hypersar.api.hydra_config import compose_config
from hypersar.cli.overrides import as_typed
from hypersar.util.terminal import resume_command
from tests.helpers import random_log


@pytest.mark.parametrize(
    "path",
    [
        *("données.csv", "clicks (1).csv", "date=2024-01-01/p.parquet", "a,b.csv", "it's.csv"),
        *("[a].csv", "[a]", "{a}", "007", "1e3", "true", "~/a&b#c;.csv", r"C:\données (x)\a.csv"),
    ],
)
def test_a_path_arrives_as_it_was_typed(path):
    assert compose_config(as_typed([f"data.path={path}"])).data.path == path


def test_what_is_written_for_hydra_keeps_its_meaning():
    typed = ["data.path='a b'", r"data.items=a\=b", "data.columns.time=null", "data.nulls=[a,b]"]
    data = compose_config(as_typed(typed)).data
    assert [data.path, data["items"], data.columns.time, data.nulls] == [
        "a b",
        "a=b",
        None,
        ["a", "b"],
    ]
    plain = ["-m", "seed=range(2)", "data.path=a.csv,b.csv", "out=runs/${now:%Y}", "--cfg=job"]
    assert as_typed(plain) == plain


def test_a_sweep_takes_such_paths_too():
    override = OverridesParser.create().parse_override(as_typed(["-m", "out=é.csv,a (1)"])[1])
    assert [choice.text for choice in override.value().list] == ["é.csv", "a (1)"]


def test_a_run_takes_such_paths_and_its_hint_can_be_pasted(cli, tmp_path):
    random_log().rename(columns={"item": "Größe"}).to_csv(log := tmp_path / "données (1).csv")
    out = tmp_path / "it's a=run (é)"
    job = ("data=table", f"data.path={log}", "data.columns.item=Größe", "model=popular")
    assert cli("train", *job, f"out={out}").code == 0
    assert "already finished" in cli(*shlex.split(resume_command(out))[1:]).err
