"""The ranking path's compiled parts against NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA
from sklearn.linear_model import Ridge

from hypersar.text.edits import NearTexts
from hypersar.text.trigrams import index_trigrams, most_alike, trigram_shares
from hypersar.util import cgroups, cores
from hypersar.util.postings import Postings, as_postings
from hypersar.util.products import products, products_at, refine
from hypersar.util.ridge import sparse_ridge
from hypersar.util.sparse_rows import SparseRows, as_csr, top_of_product
from hypersar.util.top import EXCLUDED, picked, ranks_in_rows, top_k

seeds = st.integers(0, 1000)


def random_table(rng, *shape):
    return as_csr(sp.csr_array(rng.integers(1, 4, shape) * (rng.random(shape) < 0.3)))


@given(seeds, st.integers(1, 50), st.integers(1, 15), st.integers(1, 40))
def test_a_product_is_right_and_the_same_to_the_bit_in_any_batch(seed, items, batch, width):
    rng = np.random.default_rng(seed)
    vectors, others = np.split(rng.normal(size=(items + batch, width)).astype(np.float32), [items])
    together = products(others, vectors)
    np.testing.assert_allclose(together, others @ vectors.T, atol=1e-4)
    assert np.array_equal(together, np.vstack([products(one[None], vectors) for one in others]))
    wanted = rng.integers(items, size=(batch, 5))
    assert np.array_equal(
        products_at(others, vectors, wanted), np.take_along_axis(together, wanted, 1)
    )
    rough, bound = together + np.float32(0.01), np.full(batch, 9e9, np.float32)
    refined = rough.copy()
    refine(refined, 0 * rough, others, vectors, np.arange(batch), 0 * bound, bound)
    assert np.array_equal(refined, np.where(rough > 0, together, rough))


@given(seeds, st.integers(1, 300), st.integers(1, 400))
def test_the_top_is_a_stable_sort_and_ranks_are_places_in_it(seed, size, k):
    scores = np.random.default_rng(seed).choice([EXCLUDED, -1, 0, 0.5, 2], size).astype(np.float32)
    order = [place for place in np.argsort(-scores, kind="stable") if scores[place] > EXCLUDED]
    assert list(top_k(scores, k)) == order[:k]
    ranks = ranks_in_rows(scores[None], np.zeros(size + 1, np.int64), np.arange(size + 1))
    assert list(ranks) == [order.index(n) + 1 if n in order else 0 for n in range(size + 1)]


@given(seeds)
def test_sparse_rows_equal_dense_algebra(seed):
    rng = np.random.default_rng(seed)
    left, right, other = random_table(rng, 5, 8), random_table(rng, 8, 12), random_table(rng, 7, 12)
    rows, dense = SparseRows.of_matrix(left) @ right, (left @ right).toarray()
    wanted = rng.integers(-1, 7, (5, 4))
    for got, whole in ((rows.at(wanted), dense), (rows.dot_at(other, wanted), dense @ other.T)):
        assert np.array_equal(got, np.take_along_axis(whole, wanted, 1) * (wanted >= 0))
    some = rng.integers(5, size=5)
    assert np.array_equal(
        rows.take(some).at(wanted), np.take_along_axis(dense[some], wanted, 1) * (wanted >= 0)
    )
    scores = rng.choice([0, EXCLUDED], dense.shape).astype(np.float32)
    left_in = dense * (scores == 0)
    assert np.array_equal(rows.top(3, scores == 0)[1], -np.sort(-left_in)[:, :3])
    rows.where(rows.values > 2).add_to(added := np.ones_like(scores), 2)
    assert np.array_equal(added, 1 + 2 * dense * (dense > 2))


@given(seeds)
def test_postings_equal_dense_algebra(seed):
    rng = np.random.default_rng(seed)
    weights, table = random_table(rng, 5, 8) / 16, as_postings(random_table(rng, 8, 40_000))
    lazy = Postings(SparseRows.of_matrix(weights), table)
    dense, eligible = (weights @ table).toarray(), rng.random((5, 40_000)) < 0.5
    wanted, factors = rng.integers(-1, 40_000, (5, 300)), rng.random(5)
    shaped = ((dense - 0.5) * 2).clip(0, 1) * factors[:, None]
    for rows, whole in ((lazy, dense), (lazy.saturated(0.5).scaled(factors), shaped)):
        for one in (rows, rows.everywhere()):
            np.testing.assert_allclose(one.at(wanted), picked(whole, wanted, 0), rtol=1e-6)
    offsets = rng.random(40_000, np.float32)
    scores = np.where(eligible & (dense > 0), 2 * dense + offsets, EXCLUDED)
    for one in (lazy, lazy.everywhere()):
        assert np.array_equal(one.top(3, eligible)[1], -np.sort(-dense * eligible)[:, :3])
        found = np.sort(picked(scores, one.nominees(7, eligible, 2, offsets), EXCLUDED))
        np.testing.assert_allclose(found, np.sort(scores)[:, -found.shape[1] :])


@given(st.lists(st.text("abcé猫", max_size=7)), st.text("abcé猫", max_size=7), st.integers(1, 2))
def test_near_texts_are_those_that_a_scan_finds(texts, typed, edits):
    every = [(place, OSA.distance(typed, text)) for place, text in enumerate(texts)]
    assert sorted(NearTexts(texts).within(edits, typed)) == [n for n in every if n[1] <= edits]


@given(seeds)
def test_the_best_of_a_product_leaves_out_its_diagonal(seed):
    x = random_table(np.random.default_rng(seed), 20, 9)
    dense = (x.T @ x).toarray() * (1 - np.eye(9))
    kept = top_of_product(x.T, x, 3).toarray()
    assert np.array_equal(np.sort(kept)[:, -3:], np.sort(dense)[:, -3:])
    assert np.array_equal(kept[kept > 0], dense[kept > 0])


@given(seeds)
def test_sparse_ridge_equals_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    x, y, weights = random_table(rng, 30, 8), rng.normal(size=(30, 3)), rng.random(30)
    wanted = Ridge(2, fit_intercept=False).fit(x.toarray(), y, weights).coef_.T
    np.testing.assert_allclose(sparse_ridge(x, y, 2, weights), wanted, atol=5e-3)


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"cpu.max": "50000 100000"}, True),
        ({"cpu.max": "max 100000"}, False),
        ({"system.slice/shop.service/cpu.max": "100000 100000"}, True),
        ({"system.slice/cpu.max": "100000 100000"}, True),
        ({"system.slice/other.service/cpu.max": "100000 100000"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_a_containers_quota_limits_the_threads(tmp_path, monkeypatch, files, limited):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(cgroups, "CGROUP", tmp_path)
    monkeypatch.setattr(cgroups, "OWN_GROUPS", tmp_path / "own")
    (tmp_path / "own").write_text("3:cpu,cpuacct:/\n0::/system.slice/shop.service\n")
    monkeypatch.setattr("psutil.Process.cpu_affinity", lambda self: range(6), raising=False)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores.usable_cores() == (1 if limited else 6)
    assert list(cores.in_threads(abs, range(0, -20, -1))) == list(range(20))


@given(st.integers(0, 1000), st.sampled_from([0, 0.2, 0.5, 0.9]))
def test_postings_mark_what_the_dense_product_puts_over_a_floor(seed, floor):
    rng = np.random.default_rng(seed)
    table = (rng.random((12, 400)) < rng.random((12, 1)) ** 2).astype(np.float32)
    weights = (rng.random((5, 12)) * (rng.random((5, 12)) < 0.5) / 3).astype(np.float32)
    factors = rng.random(5).astype(np.float32) + 0.5
    plain = Postings(SparseRows.of_dense(weights), as_postings(sp.csr_array(table)))
    bent = ((weights @ table - 0.3) / 0.7).clip(0, 1) * factors[:, None]
    for rows, dense in ((plain, weights @ table), (plain.saturated(0.3).scaled(factors), bent)):
        for own in (rows, rows.everywhere()):
            own.mark_over(np.full(5, floor + 1e-6), marks := np.zeros((5, 400), bool))
            assert np.array_equal(marks, dense > floor + 1e-6)


def test_the_texts_most_alike_are_those_of_the_greatest_dice_coefficients():
    rng = np.random.default_rng(0)
    texts = list(
        {"".join(rng.permutation(list("abcdefg"))[: rng.integers(3, 8)]): 0 for _ in range(300)}
    )
    known, table = index_trigrams(texts)
    lengths, own = np.array([len(text) - 2 for text in texts], np.float32), np.arange(20)
    best, dice = most_alike(trigram_shares(texts[:20], known), lengths[:20], table, lengths, own, 5)
    sets = [{text[n : n + 3] for n in range(len(text) - 2)} for text in texts]
    for row, one in enumerate(sets[:20]):
        wanted = np.array([2 * len(one & other) / (len(one) + len(other)) for other in sets])
        wanted[row] = 0
        np.testing.assert_allclose(np.sort(dice[row]), np.sort(wanted)[-5:], atol=1e-6)
        np.testing.assert_allclose(wanted[best[row]] * (best[row] >= 0), dice[row], atol=1e-6)
