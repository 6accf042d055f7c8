from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hypersar.api.model import Model
from hypersar.data.sources.table import from_frame
from hypersar.evaluation.replay import Replay
from hypersar.ranking.blend import Candidates, Network
from hypersar.training.examples import Examples, unseen_word_examples, valid_examples
from hypersar.training.snapshots import snapshots
from hypersar.util.lines import Lines
from hypersar.util.settings import DataSettings
from hypersar.util.top import LEFT_OUT
from tests.helpers import found, frame, quick_fit, train_table


def test_valid_teaches_the_blend_what_its_starting_weights_lack(cli, tmp_path):
    """Each kind of thing comes in four titles, and here people choose the wordiest."""
    syllables = [first + second for first in "bdfgklmnprst" for second in "aeiou"]
    kinds = [f"{first}{second}x" for first in syllables[:10] for second in syllables]
    titled = [(f"{kind}{n}", f"{kind} {'fine ' * (n + 1)}") for kind in kinds for n in range(4)]
    items = pd.DataFrame(titled, columns=["item", "title"])
    log = pd.DataFrame({"query": kinds, "item": [f"{kind}3" for kind in kinds]})
    log["split"] = ["train", "valid", "valid", "valid", "test"] * 120
    job = ("train.max_epochs=2", "model.dim=8")
    done, learnt, _ = train_table(cli, tmp_path / "a", log, *job, items=items)
    fixed = train_table(cli, tmp_path / "b", log, *job, "blend=false", items=items)[1]
    assert learnt["test"]["all"]["recall@1"] > 0.9 > 0.6 > fixed["test"]["all"]["recall@1"]
    gains = learnt["signal_gains"]["search"]
    assert gains["text"] > 0.1 > abs(gains["popularity"])
    assert "What each signal adds to search" in done.out


def test_hidden_words_have_no_clicks_of_their_own_and_keep_those_spelt_like_them():
    names = [f"colour{letter}" for letter in "abcdefghijklmnop"]
    rows = frame((f"u{n}", f"i{n % 16}", name) for n, name in enumerate(names * 3))
    ranker = replace(quick_fit(rows, settings={"model.dim": 8}).ranker, returns=True)
    valid = Replay(ranker.log)
    numbers = np.arange(len(valid))
    known = valid_examples(ranker, valid, numbers)
    hidden = Examples.joined(list(unseen_word_examples(ranker, valid, numbers)))
    assert known.select(["clicks"]).any(axis=2).all()
    assert len(hidden) == len(known) == len(rows)
    assert not hidden.select(["clicks", "clicks by word", "searches"]).any()
    assert hidden.select(["clicks nearby"]).any(axis=2).all()


def test_candidates_are_distinct_and_eligible_and_signals_bring_their_own():
    scores = -np.arange(600, dtype=np.float32).reshape(2, 300)
    scores[0, [0, 299]], scores[1, 5:] = LEFT_OUT, LEFT_OUT
    lines = Lines.of_bags([{299: 9.0, 298: 4.0, 1: 1.0}, {7: 1.0}], 300)
    drawn = Candidates.draw(scores, {"bm25": lines}, {"bm25": 2.0})
    assert sorted(drawn.items[0]) == [*range(1, 128), 298]
    assert list(drawn.items[1, :6]) == [0, 1, 2, 3, 4, -1]
    inputs = dict(
        zip(drawn.names, drawn.inputs[0, :, list(drawn.items[0]).index(298)], strict=True)
    )
    assert inputs == pytest.approx(
        {
            "first score": -297,
            "first rank": np.log(128),
            "model score": -304,
            "bm25": 2,
            "bm25, of the best": 1,
        }
    )


def test_the_blend_deals_out_the_same_scores_in_the_networks_order(demo_model):
    one = np.ones(1, np.float32)
    reversing = Network(["first score"], -99 * one, 99 * one, -2 * one, 0 * one[None], one, 0 * one)
    plain = replace(demo_model.ranker, signals={})
    blended = replace(plain, blend=replace(plain.blend, networks={"rec": reversing}))
    before, after = (Model(ranker).recommend("2", k=300) for ranker in (plain, blended))
    assert found(after) == found(before)[:128][::-1] + found(before)[128:]
    np.testing.assert_allclose(after["score"], before["score"], atol=1e-3)


def test_each_valid_row_meets_counts_of_earlier_rows_alone():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) // 4, unit="D")
    rows = pd.DataFrame({"item": [f"i{n // 4}" for n in range(400)], "query": "tea", "time": days})
    log, is_valid = from_frame(rows, None, DataSettings()).log, np.arange(400) >= 200
    ranker = quick_fit(rows, model="counts").ranker
    views = list(snapshots(ranker, log, is_valid))
    assert (len(views), sum(len(valid.rows) for _, valid in views)) == (8, 200)
    for view, valid in views:
        counted = np.unique(view.signals["clicks"].ever.indices)
        assert log.time[np.isin(log.item, counted)].max() < valid.rows.time.min()
