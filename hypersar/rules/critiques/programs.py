"""The linear programs that choose θ.

Column t of `having` (I⁺) and `lacking` (I⁻) holds each item's score under z^t, with the user's
own vector as column 0. Either may have no rows.
"""

import threading

import numpy as np

from hypersar.util.errors import import_extra

THETA_BOUND, SLACK_COST = 2.0, 200.0
_per_thread = threading.local()


def score_weights(having: np.ndarray, lacking: np.ndarray) -> np.ndarray:
    """Maximise the sum over pairs of score(i⁻) - score(i⁺), with θ_0 = 1 and the rest in [-1, 1].

    The program separates, so each θ_t is the sign of its coefficient.
    """
    theta = np.sign(len(having) * lacking.sum(axis=0) - len(lacking) * having.sum(axis=0))
    theta[0] = 1
    return theta


def rank_weights(
    having: np.ndarray, lacking: np.ndarray, having_before: np.ndarray, lacking_before: np.ndarray
) -> np.ndarray:
    """Minimise ‖θ - 1/(T+1)‖₁ + λΣξ, so that I⁺ falls by 1 - ξ and I⁻ rises by 1 - ξ."""
    signed = np.vstack([-having, lacking]).astype(np.float64)
    rows, size = signed.shape
    centre = np.full(size, 1 / size)
    if not rows:
        return centre
    needed = np.concatenate([-having_before, lacking_before]) + 1 - signed @ centre
    # θ = centre + up - down. The variables are up, down and ξ.
    solution = _minimise(
        cost=np.repeat([1.0, SLACK_COST], [2 * size, rows]),
        upper=np.concatenate([THETA_BOUND - centre, THETA_BOUND + centre, np.full(rows, np.inf)]),
        matrix=np.hstack([signed, -signed, np.eye(rows)]),
        at_least=needed,
    )
    return centre + solution[:size] - solution[size : 2 * size]


def _minimise(
    cost: np.ndarray, upper: np.ndarray, matrix: np.ndarray, at_least: np.ndarray
) -> np.ndarray:
    """Minimise cost·x, for 0 ≤ x ≤ upper and matrix x ≥ at_least."""
    highspy = import_extra("highspy", "critique")
    if not hasattr(_per_thread, "solver"):
        _per_thread.solver = highspy.Highs()
        _per_thread.solver.setOptionValue("output_flag", False)
        # Presolving takes longer than solving a program this small.
        _per_thread.solver.setOptionValue("presolve", "off")
    solver, (row, column) = _per_thread.solver, matrix.nonzero()
    solver.clearModel()
    solver.addVars(len(cost), np.zeros_like(cost), upper)
    solver.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)
    solver.addRows(
        len(matrix),
        at_least,
        np.full(len(matrix), np.inf),
        len(row),
        np.searchsorted(row, np.arange(len(matrix))).astype(np.int32),
        column.astype(np.int32),
        matrix[row, column],
    )
    solver.run()
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        raise RuntimeError(f"HiGHS ended with {solver.getModelStatus()} on a feasible program.")
    return np.array(solver.getSolution().col_value)
