"""Each rule keeps its promise, and changes nothing else."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypersar.data.demo import generate_purchases
from hypersar.rules.new_items import lift_new_items
from hypersar.signals.candidates import Candidates
from tests.helpers import quick_fit

LOG, ITEMS = generate_purchases()


@pytest.fixture(scope="module")
def shop():
    return quick_fit(LOG, items=ITEMS)


@given(st.integers(0, 1000))
def test_a_new_item_is_only_ever_lifted_and_as_far_as_its_first_stage_place(seed):
    rng = np.random.default_rng(seed)
    is_new, scores = rng.random(30) < 0.2, rng.normal(size=(1, 30)).astype(np.float32)
    lifted = lift_new_items(Candidates(np.arange(30)[None], scores, {}), is_new * 1.0, 20).scores
    is_new[20:] = False
    assert (lifted >= scores).all()
    assert np.array_equal(lifted[0, ~is_new], scores[0, ~is_new])
    for place in np.flatnonzero(is_new):
        ahead, due = (lifted[0, ~is_new] > lifted[0, place]).sum(), (~is_new[:place]).sum()
        before = (scores[0, ~is_new] > scores[0, place]).sum()
        assert ahead == min(before, due)


@pytest.mark.parametrize("keyphrase", ["classical", "jazz", "dark"])
def test_a_disliked_attribute_is_gone_from_the_page(shop, keyphrase):
    for user in range(1, 30):
        shown = ITEMS.set_index("item").loc[
            shop.recommend(user, dislike=[keyphrase], k=100)["item"]
        ]
        assert not (shown[["genre", "mood"]] == keyphrase).any(axis=None)


def test_the_first_items_have_a_liked_keyphrase_but_never_a_disliked_one(shop):
    for genre in ("metal", "pop", "soul"):
        picks = ITEMS["item"][ITEMS["genre"] == genre][:3]
        liked = shop.recommend(history=picks, like=["acoustic"], k=5)["item"]
        assert all("acoustic" in shop.keyphrases_of(item) for item in liked)
        both = shop.recommend(history=picks, like=["acoustic", "folk"], dislike=["dark"], k=200)
        assert not any("dark" in shop.keyphrases_of(item) for item in both["item"])
