import json

import numpy as np
import pandas as pd
import pytest

from hypersar.experiments.simulation import Simulation
from hypersar.rules.critiques.base import Filter, Method
from tests.helpers import critiquing


@pytest.fixture(scope="module")
def held_out(demo_run):
    return pd.read_parquet(demo_run / "ranks.parquet")


@pytest.fixture(scope="module")
def simulation(demo_model, held_out):
    return Simulation(demo_model.ranker, held_out, users=40)


def critiques_made(simulation, style, setting):
    """Return (target's counts, top item's counts, critiques so far) for each round."""
    counts, rounds, target = simulation.model.keyphrases.by_item.toarray(), [], []

    class Listener(Method):
        def rescore(self, state):
            rounds.append(
                (
                    counts[target[-1]],
                    counts[state.scores.argmax()],
                    [c.keyphrase for c in state.critiques],
                )
            )
            return state.scores

    class Watched(Simulation):
        def _openings(self):
            for state, item in super()._openings():
                target.append(item)
                yield state, item

    model = simulation.model
    Watched(model, simulation.held_out, 40).run(
        Listener(model.scorer, model.keyphrases, model.histories), style, setting
    )
    return rounds


def test_each_style_picks_as_it_is_defined(simulation):
    usage = simulation.model.keyphrases.by_item.sum(axis=0)
    for style in ("random", "pop", "diff"):
        for target, top, (*earlier, chosen) in critiques_made(simulation, style, "plain"):
            assert chosen not in earlier
            assert style == "diff" or target[chosen] == 0
            if style != "random":
                excess = top / max(top.sum(), 1) - target / max(target.sum(), 1)
                merit = excess if style == "diff" else usage * (target == 0)
                assert merit[chosen] == pytest.approx(np.delete(merit, earlier).max(), abs=1e-6)


def test_the_harder_settings_err_and_hide_at_their_rates(simulation):
    rounds = critiques_made(simulation, "pop", "noisy")
    assert np.mean([target[made[-1]] > 0 for target, _, made in rounds]) == pytest.approx(
        0.1, abs=0.03
    )
    assert simulation.visible("hidden").by_item.nnz / simulation.visible(
        "plain"
    ).by_item.nnz == pytest.approx(0.5, abs=0.05)


def test_no_critique_equals_the_runs_own_recall(demo_model, held_out):
    rec = held_out[~held_out["is_search"]]
    rows = Simulation(demo_model.ranker, rec, users=999).run(critiquing(Method, demo_model), "pop")
    hits = (rec["rank"] <= 20).groupby(rec["user"]).mean()
    assert rows[-1]["success"] == pytest.approx(hits.mean(), abs=0.002)
    assert rows[-1]["length"] == pytest.approx(10 * (1 - hits.mean()), abs=0.02)
    assert rows[-1]["success_ci"] == pytest.approx(1.96 * hits.sem(), rel=0.02)


def test_a_filter_never_hurts_a_truthful_user(simulation, demo_model):
    none, filtered = (
        simulation.run(critiquing(kind, demo_model), "pop") for kind in (Method, Filter)
    )
    assert all(
        after["success"] > before["success"] for before, after in zip(none, filtered, strict=True)
    )


def test_the_command_always_shows_the_reference_rows(cli, demo_run, tmp_path):
    options = ("--method", "llc-rank", "--style", "diff", "--users", 3, "--from-query", "--timing")
    rows = json.loads(
        cli("simulate", demo_run, *options, "--json", "--plot", tmp_path / "p.png").out
    )
    assert [row["method"] for row in rows[::4]] == ["no critique", "filter", "llc-rank"]
    assert [row["n"] for row in rows[:4]] == [1, 5, 10, 20]
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert "Time against K" in cli("simulate", demo_run, *options).out
