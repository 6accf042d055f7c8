import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from hypersar.rules.critiques.programs import SLACK_COST, rank_weights, score_weights

sizes = pytest.mark.parametrize(("have", "lack"), [(3, 2), (0, 3), (3, 0), (0, 0)])


@sizes
@given(seed=st.integers(0, 1000), rounds=st.integers(1, 5))
def test_llc_score_reaches_the_optimum_of_its_program(have, lack, seed, rounds):
    having, lacking = np.split(
        np.random.default_rng(seed).normal(size=(have + lack, rounds + 1)), [have]
    )
    gain = sum((low - high for high in having for low in lacking), np.zeros(rounds + 1))
    theta = score_weights(having, lacking)
    assert theta[0] == 1
    assert abs(theta).max() <= 1
    assert gain @ theta == pytest.approx(-linprog(-gain, bounds=[(1, 1)] + [(-1, 1)] * rounds).fun)


@sizes
@given(seed=st.integers(0, 1000), rounds=st.integers(1, 2), scale=st.sampled_from([0.003, 1, 5]))
def test_llc_rank_reaches_the_best_vertex_of_its_formula(have, lack, seed, rounds, scale):
    """A piecewise-linear convex function is least where its kinks and bounds cross."""
    rng, size = np.random.default_rng(seed), rounds + 1
    scores, before = scale * rng.normal(size=(have + lack, size)), rng.normal(size=have + lack)
    (having, lacking), (had, lacked) = np.split(scores, [have]), np.split(before, [have])

    def cost(theta):
        slack = (having @ theta - had + 1).clip(0).sum() + (lacked + 1 - lacking @ theta).clip(
            0
        ).sum()
        return abs(theta - 1 / size).sum() + SLACK_COST * slack

    planes = np.vstack([scores, *[np.eye(size)] * 3])
    levels = np.concatenate([had - 1, lacked + 1, np.repeat([1 / size, -2, 2], size)])
    crossings = [list(rows) for rows in itertools.combinations(range(len(planes)), size)]
    vertices = [
        np.linalg.solve(planes[c], levels[c])
        for c in crossings
        if np.linalg.matrix_rank(planes[c]) == size
    ]
    theta = rank_weights(having, lacking, had, lacked)
    assert abs(theta).max() <= 2 + 1e-9
    assert cost(theta) == pytest.approx(min(cost(v.clip(-2, 2)) for v in vertices), abs=1e-4)
