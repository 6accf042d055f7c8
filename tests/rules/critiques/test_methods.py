import io
import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from hypersar import HypersarError
from hypersar.rules.critiques.base import Critique
from hypersar.rules.critiques.labels import ByLabels, LabelWeights
from hypersar.rules.critiques.methods import METHODS
from hypersar.rules.critiques.programs import rank_weights
from hypersar.util.top import top_k
from tests.helpers import critiquing, opening, quick_fit
from tests.ranking.test_ranker import BANDS, ROWS, share


@pytest.fixture(scope="module")
def plrec():
    return quick_fit(ROWS, model="plrec", settings={"model.rank": 16})


def latent_vectors(model, user, keyphrases):
    usage, users = model.ranker.keyphrases.by_user.toarray(), model.ranker.scorer.users[0]
    fit = Ridge(100).fit(usage.astype(float), users)
    strength = np.maximum(usage[user], usage[user].mean())
    return np.array(
        [users[user], *(-strength[k] * fit.coef_[:, k] + fit.intercept_ for k in keyphrases)]
    )


@pytest.mark.parametrize(("name", "theta"), [("uac", [1 / 3] * 3), ("bac", [1 / 2, 1 / 4, 1 / 4])])
def test_averages_equal_the_formula(plrec, name, theta):
    state, method = opening(plrec, user="2", include_seen=True), plrec.ranker.critiquers[name]
    state = method.step(method.step(state, Critique(0)), Critique(5))
    expected = plrec.ranker.scorer.items @ (theta @ latent_vectors(plrec, state.user, [0, 5]))
    np.testing.assert_allclose(state.scores, expected, atol=1e-4)


@pytest.mark.parametrize("name", ["llc-rank", "llc-rank-static"])
def test_llc_rank_builds_its_program_from_the_right_items_and_scores(plrec, name):
    first, method = opening(plrec, user="2", include_seen=True), plrec.ranker.critiquers[name]
    second = method.step(first, Critique(0))
    parts = plrec.ranker.scorer.items @ latent_vectors(plrec, first.user, [0, 5]).T
    order = np.argsort(-second.scores)
    has = plrec.ranker.keyphrases.by_item.toarray()[order][:, [0, 5]].any(axis=1)
    having, lacking = order[has][:10], order[~has][:10]
    before = (second if name == "llc-rank" else first).scores
    theta = rank_weights(parts[having], parts[lacking], before[having], before[lacking])
    np.testing.assert_allclose(method.step(second, Critique(5)).scores, parts @ theta, atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_continues_a_search_and_keeps_seen_items_out(demo_model, method):
    talk = demo_model.converse("2", "jazz", k=1000, method=method)
    before, after = talk.ranking(), talk.dislike("mellow")
    assert set(after["item"]) <= set(before["item"])
    assert after.equals(before) == (method == "no critique")


@given(
    user=st.integers(1, 400),
    others=st.lists(st.sampled_from(["rock", "dark", "catchy", "j-pop"]), max_size=3),
)
def test_a_disliked_keyphrase_is_not_shown_in_the_top_ten(demo_model, user, others):
    for query in ("", "pop", "The Amber Anchors"):
        found = demo_model.recommend(user, query, dislike=["POP"], like=others)
        assert len(found) == 10
        assert not any("pop" in demo_model.keyphrases_of(item) for item in found["item"])


def test_a_like_brings_its_keyphrase_up(demo_model):
    rare = min(
        BANDS["genre"].unique(), key=lambda genre: share(demo_model.recommend("2"), "genre", genre)
    )
    assert share(demo_model.recommend("2", like=[rare]), "genre", rare) >= 0.5


def test_embeddings_stand_in_for_missing_labels(demo_model):
    state = opening(demo_model, include_seen=True)
    unlabelled = np.arange(len(state.scores)) % 2 == 0
    counts = sp.csr_array(demo_model.ranker.keyphrases.by_item.toarray() * ~unlabelled[:, None])
    method = critiquing(ByLabels, demo_model, replace(demo_model.ranker.keyphrases, by_item=counts))
    fall = (
        state.scores
        - method.step(state, Critique(demo_model.ranker.keyphrases.number("jazz"))).scores
    )
    fallen = demo_model.items.names[top_k(np.where(unlabelled, fall, -np.inf), 15)]
    assert (BANDS.loc[fallen, "genre"] == "jazz").mean() >= 0.8


def test_a_dislike_speaks_for_the_keyphrases_passed_over(demo_model):
    talk, known = demo_model.converse(query="jazz"), demo_model.ranker.keyphrases
    shown = talk.ranking()["keyphrases"].explode().value_counts()
    critique = Critique(known.number(shown.index[-1]))
    state = opening(demo_model, query="jazz", include_seen=True)
    with_it, without = (
        critiquing(ByLabels, demo_model, known, LabelWeights(passed=passed))
        .step(state, critique)
        .scores
        for passed in (0.3, 0)
    )
    passed = [known.number(name) for name in shown.index[shown > shown.iloc[-1]]]
    share = (known.by_item.toarray()[:, passed] > 0).mean(axis=1)
    plain = known.shown + known.of_attributes(demo_model.ranker.catalogue)
    others = plain.toarray()[:, critique.keyphrase] == 0
    assert np.corrcoef((with_it - without)[others], share[others])[0, 1] > 0.999


def test_a_conversation_repeats_contradicts_and_undoes(demo_model):
    talk = demo_model.converse("2")
    opening, less = talk.ranking(), talk.dislike("mellow")
    assert list(less["item"]) == list(demo_model.recommend("2", dislike=["mellow"])["item"])
    assert talk.dislike("Mellow").equals(less)
    assert talk.like("mellow").equals(demo_model.converse("2").like("mellow"))
    assert talk.critiques == [("like", "mellow")]
    assert talk.undo().equals(less)
    assert talk.undo().equals(opening)
    assert talk.undo().equals(opening)


def test_mistaken_critiques_get_a_message(demo_model):
    with pytest.raises(HypersarError, match="nearest are: mellow"):
        demo_model.converse("2").dislike("melow")
    with pytest.raises(HypersarError, match="both liked and disliked"):
        demo_model.recommend("2", like=["pop"], dislike=["Pop"])
    with pytest.raises(HypersarError, match="only dislikes"):
        demo_model.converse("2", method="uac").like("pop")


def test_the_terminal_conversation(cli, demo_run, monkeypatch):
    monkeypatch.setattr(
        "sys.stdin", io.StringIO("less pop, more acoustic\nless nonsense\nundo\nquit\n")
    )
    done = cli("critique", demo_run, "--user", "2")
    assert done.code == 0
    assert [line for line in done.out.splitlines() if line.startswith("less")] == [
        "less pop, more acoustic",
        "less pop, more acoustic",
        "less pop",
    ]
    assert "not a known keyphrase" in done.err


def test_critique_flags_equal_the_python_api(cli, demo_run, demo_model):
    answer = json.loads(
        cli("recommend", demo_run, "--user", 2, "--dislike", "pop", "--like", "r&b", "--json").out
    )
    assert answer["items"] == demo_model.recommend("2", dislike=["pop"], like=["r&b"]).to_dict(
        "records"
    )


def test_a_conversation_in_any_order_equals_one_request(demo_model):
    talk = demo_model.converse("2", "jazz")
    talk.dislike("mellow")
    talk.like("dark")
    talk.dislike("bebop")
    wanted = demo_model.recommend("2", "jazz", dislike=["mellow", "bebop"], like=["dark"])
    assert talk.ranking()[list(wanted)].equals(wanted)


def test_a_named_item_that_a_dislike_keeps_out_is_reported(demo_model):
    keyphrase = demo_model.keyphrases_of("band-0")[0]
    answer = demo_model.recommend(query="the amber anchors", dislike=[keyphrase])
    assert answer.attrs["set_aside"] == ["The Amber Anchors"]
