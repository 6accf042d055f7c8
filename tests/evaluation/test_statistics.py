import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hypersar.evaluation.statistics import holm, paired_test


@given(seed=st.integers(0, 1000), copies=st.integers(1, 4))
def test_it_is_scipys_paired_test_and_copied_rows_add_no_certainty(seed, copies):
    ours, theirs = np.random.default_rng(seed).normal(size=(2, 30))
    found = paired_test(
        *(np.tile(x, (1, copies)) for x in (ours, theirs)), np.tile(range(30), copies)
    )
    wanted = stats.ttest_rel(ours, theirs)
    assert found["p"] == pytest.approx(wanted.pvalue)
    assert found["difference"] + found["95% half-width"] == pytest.approx(
        wanted.confidence_interval().high
    )
    assert found["effect size"] == pytest.approx(wanted.statistic / 30**0.5)


def test_seeds_that_shift_every_row_alike_give_welchs_test():
    ours, theirs = np.array([1.0, 2, 4]), np.array([0.0, 0.5, 3, 1])
    found = paired_test(*(np.tile(x[:, None], 8) for x in (ours, theirs)), np.arange(8))
    assert found["p"] == pytest.approx(stats.ttest_ind(ours, theirs, equal_var=False).pvalue)


def test_equal_runs_do_not_differ():
    assert paired_test(np.ones((1, 5)), np.ones((1, 5)), np.arange(5))["p"] == 1


def test_holm_on_a_worked_example():
    found = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    np.testing.assert_allclose(found, [0.03, 0.06, np.nan, 0.06, 0.02])
