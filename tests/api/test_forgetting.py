"""Someone who is forgotten stays so: through exports, reruns, rollbacks and caches."""

import itertools
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest

import hypersar
from tests.helpers import frame, quick_fit, random_log, readable, train_table
from tests.storage.test_format1 import FORMAT_1
from tests.text.test_embedders import write_bert

WHO, WORD = "agent-x7", "xylophonist"
THEIRS = frame((WHO, f"i{n}", f"{WORD} wanted") for n in range(10))
LOG = pd.concat([random_log(), THEIRS], ignore_index=True)


def has_a_trace(folder):
    return WHO in readable(folder) or WORD in readable(folder)


@pytest.fixture
def live(tmp_path):
    quick_fit(LOG, emb="fasttext").save(tmp_path / "live")
    assert has_a_trace(tmp_path / "live")
    return tmp_path / "live"


def test_a_later_export_does_not_bring_them_back(cli, live, tmp_path):
    assert cli("update", live, "--forget", WHO).code == 0
    LOG.assign(rating=1).to_csv(tmp_path / "today.csv", index=False)
    done = cli("update", live, "--rows", tmp_path / "today.csv")
    assert "Dropped 10 rows of forgotten people" in done.err
    assert not has_a_trace(live)
    assert pickle.loads(pickle.dumps(hypersar.load(live))).update(THEIRS).about["rows"] == 120
    assert "not in the model" not in cli("update", live, "--forget", WHO).err


@pytest.mark.parametrize("damaged", [None, "*.safetensors", "model.json"])
def test_nor_does_a_new_fit_that_replaces_the_model(cli, live, damaged):
    cli("update", live, "--forget", WHO)
    if damaged:
        next(live.glob(damaged)).write_text("{")
    quick_fit(LOG, emb="fasttext").save(live)
    assert not has_a_trace(live)
    assert hypersar.load(live).update(THEIRS).about["rows"] == 120


def test_nor_does_a_rollback(cli, live):
    frame([("newcomer", "i1", "")]).to_csv(rows := live.parent / "today.csv", index=False)
    cli("update", live, "--forget", WHO, "--rows", rows)
    assert cli("rollback", live).code == 0
    assert "newcomer" not in hypersar.load(live).users.names
    assert not has_a_trace(live)


def test_a_fit_leaves_out_whom_the_live_model_forgot_and_a_rerun_sees_changed_data(
    cli, live, tmp_path
):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    job = ["train", "data=table", f"data.path={tmp_path}/log.csv", "train.epochs=1", "resume=true"]
    careful = [*job, f"data.forgotten={live}"]
    assert cli(*job, f"out={tmp_path}/a").code == cli(*careful, f"out={tmp_path}/b").code == 0
    assert "already finished" in cli(*job, f"out={tmp_path}/a").err
    cli("update", live, "--forget", WHO)
    assert "data has changed" in cli(*careful, f"out={tmp_path}/b").err
    assert cli(*careful, f"out={tmp_path}/c").code == 0
    assert not has_a_trace(tmp_path / "c")
    random_log().to_csv(tmp_path / "log.csv", index=False)
    rerun = cli(*job, f"out={tmp_path}/a")
    assert (rerun.code, "data has changed" in rerun.err) == (1, True)

    assert WHO in list(pd.read_parquet(tmp_path / "a/ranks.parquet")["user"])
    cli("update", tmp_path / "a", "--forget", WHO)
    assert not has_a_trace(tmp_path / "a")
    assert cli("report", tmp_path / "a").code == 0


@pytest.mark.parametrize(
    ("held", "asked"), [("17.0", 17), ("017", "17"), ("Ann@x.org", "ann@x.org")]
)
def test_an_id_that_is_held_in_another_spelling_is_named(cli, tmp_path, held, asked):
    quick_fit(pd.concat([random_log(), frame([(held, "i1", "")])]), model="counts").save(tmp_path)
    done = cli("update", tmp_path, "--forget", asked)
    assert (done.code, f"it has {held!r}" in done.err, done.out) == (1, True, "")


def test_someone_is_kept_out_before_their_first_row_and_as_a_float():
    model = quick_fit(random_log(), model="counts").update(forget=[17])
    rows = frame([("17", "i1", ""), ("17.0", "i1", ""), ("170", "i1", "")])
    assert model.update(rows).about["rows"] == 121


def test_the_vector_cache_holds_no_text_and_loses_their_vectors(tmp_path, monkeypatch):
    monkeypatch.setenv("HYPERSAR_CACHE", str(cache := tmp_path / "cache"))
    write_bert(tmp_path / "bert", 0)
    model = quick_fit(LOG, emb="hf", settings={"emb.name": tmp_path / "bert"})
    assert not has_a_trace(cache)
    (kept,) = cache.rglob("*.parquet")
    before = len(pd.read_parquet(kept))
    # Release 0.2 kept the texts themselves.
    pd.DataFrame({"text": [WORD]}).to_parquet(kept.with_name("0123456789abcdef.parquet"))
    model.update(forget=[WHO])
    assert not has_a_trace(cache)
    assert len(pd.read_parquet(kept)) == before - len([WORD, "wanted", "the whole query"])


def test_a_file_that_windows_kept_open_is_swept_at_the_next_save(cli, live, monkeypatch):
    opened, unlink = next(live.glob("*.parquet")), Path.unlink

    def as_on_windows(path, **options):
        if path == opened:
            raise PermissionError("The file is being used by another process.")
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", as_on_windows)
        assert "is in use" in cli("update", live, "--forget", WHO).err
    assert has_a_trace(live)
    cli("update", live, "--remove", "i1")
    assert not has_a_trace(live)


def test_a_forget_that_was_killed_half_way_is_finished_by_its_rerun(cli, live, tmp_path):
    cli("update", live, "--remove", "i1")
    shutil.copytree(live / ".previous", tmp_path / "aside")
    cli("update", live, "--forget", WHO)
    shutil.rmtree(live / ".previous")
    shutil.move(tmp_path / "aside", live / ".previous")
    cli("update", live, "--forget", WHO)
    assert not has_a_trace(live)


def visit(user, query, session="visit-1"):
    return frame([(user, "i1", query)]).assign(session=session)


SIGNED_OUT, SIGNED_IN = visit("", WORD), visit(WHO, "")
VISITS = pd.concat([random_log().assign(session=""), visit("", "teapot", "visit-2")])


@pytest.mark.parametrize("sign_in", [SIGNED_IN, SIGNED_IN.assign(item="")], ids=["click", "login"])
@pytest.mark.parametrize("order", [*itertools.permutations(["out", "in", "forget"])], ids=" ".join)
def test_their_sessions_signed_out_rows_are_erased_whenever_they_come(
    cli, tmp_path, order, sign_in
):
    quick_fit(VISITS, model="counts").save(live := tmp_path / "live")
    steps = {"forget": ["--forget", WHO]}
    for name, rows in {"out": SIGNED_OUT, "in": sign_in}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        steps[name] = ["--rows", tmp_path / f"{name}.csv"]
    for step in (*order, "out"):
        assert cli("update", live, *steps[step]).code == 0
    assert not has_a_trace(live)
    assert hypersar.load(live).about["rows"] == len(VISITS)


@pytest.mark.parametrize("rating", [5, 1])
def test_a_fit_leaves_out_their_sessions_though_the_shop_has_blanked_their_id(tmp_path, rating):
    log = pd.concat(
        [VISITS.assign(rating=5), SIGNED_OUT, SIGNED_OUT.assign(user=WHO, rating=rating)]
    )
    quick_fit(log, emb="fasttext").update(forget=[WHO]).save(tmp_path / "live")
    assert not has_a_trace(tmp_path / "live")
    blanked = log.replace(WHO, "")
    quick_fit(blanked, settings={"data.forgotten": tmp_path / "live"}).save(tmp_path / "new")
    quick_fit(blanked, emb="fasttext").save(tmp_path / "live")
    assert not has_a_trace(tmp_path)


@pytest.mark.parametrize("way", ["a link", "a dot"])
def test_a_runs_ranks_lose_them_however_its_model_is_named(cli, tmp_path, monkeypatch, way):
    guests = [visit("", WORD).assign(item=f"i{n}") for n in range(10)]
    log = pd.concat([LOG.assign(session=""), SIGNED_IN, *guests])
    ranks = train_table(cli, tmp_path, log, "model=counts")[2]
    assert {WORD, f"{WORD} wanted"} <= set(ranks["query"])
    (tmp_path / "link").symlink_to(tmp_path / "run" / "model")
    monkeypatch.chdir(tmp_path / "run" / "model")
    assert cli("update", tmp_path / "link" if way == "a link" else ".", "--forget", WHO).code == 0
    assert not has_a_trace(tmp_path / "run")


def test_a_format_1_model_loses_every_word_that_may_have_been_theirs_alone(cli, tmp_path):
    live = shutil.copytree(FORMAT_1 / "cosine", tmp_path / "live")
    log = pd.read_csv(FORMAT_1 / "log.csv").dropna(subset="user")
    typists = log["user"][log["query"] == "hard rock"].unique()
    assert "hard" in readable(live)
    assert cli("update", live, *(f"--forget={user}" for user in typists)).code == 0
    assert "hard" not in readable(live)
    assert "acid jazz" in hypersar.load(live).ranker.reader.vocabulary.names


def test_a_mistyped_folder_of_forgotten_people_is_refused(tmp_path):
    with pytest.raises(hypersar.HypersarError, match="data.forgotten names .*lvie.*no model"):
        quick_fit(LOG, settings={"data.forgotten": tmp_path / "lvie"})
