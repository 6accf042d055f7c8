import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power

from hypersar.models.parts.whitening import FLOOR, whiten


@given(seed=st.integers(0, 1000), users=st.sampled_from([1, 3, 40]))
def test_it_equals_the_matrix_power_and_keeps_lengths(seed, users):
    vectors = np.random.default_rng(seed).normal(1, size=(users, 6))
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    moments = (vectors / lengths).T @ (vectors / lengths) * 6 / users
    wanted = vectors @ fractional_matrix_power(moments + FLOOR * np.eye(6), -0.2).real
    wanted *= lengths / np.linalg.norm(wanted, axis=1, keepdims=True)
    np.testing.assert_allclose(whiten(np.vstack([vectors, np.zeros(6)]), 0.2), [*wanted, [0] * 6])
