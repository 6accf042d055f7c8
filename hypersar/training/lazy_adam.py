"""AdamW and the running average for tables of which a step reads only some rows.

While a row has no gradient, its moments decay, and its weights and their average follow a linear
recurrence. So the steps that it has missed are taken all at once, when it is next read. The result
is the dense optimiser's, but for where eps enters.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from hypersar.nn.csr import share_threads
from hypersar.util.compiled import compiled

# With u = m / √v, a row that is behind becomes: m ← M·m, v ← V·v, w ← W·w + W_U·u, and
# average ← A·average + A_W·w + A_U·u.
M, V, W, W_U, A, A_W, A_U = range(7)
UP_TO_DATE = np.array([[1, 1, 1, 0, 1, 0, 0]], np.float64)
MOST_BEHIND = 1024


class LazyAdam:
    """Works on the `optimiser`'s own state, for tables that are given to it with no gradient.

    `averages` has each table's running average, or an empty tensor if none is kept.
    """

    def __init__(self, optimiser: torch.optim.AdamW, averages: dict[Tensor, Tensor]) -> None:
        self.optimiser, self.averages = optimiser, averages
        self.settings: dict[str, Any] = optimiser.param_groups[0]
        # Row s of the factors is for the rows that were last up to date at step s.
        self.factors = UP_TO_DATE
        self.since = {table: np.zeros(len(table), np.int32) for table in averages}
        for table in averages:
            zeros = {name: torch.zeros_like(table) for name in ("exp_avg", "exp_avg_sq")}
            optimiser.state[table] = optimiser.state[table] or {"step": torch.zeros(()), **zeros}

    def catch_up(self, table: Tensor, rows: Tensor) -> None:
        state, settings = self.optimiser.state[table], self.settings
        eps = settings["eps"] * (1 - settings["betas"][1] ** max(int(state["step"]), 1)) ** 0.5
        parts = table.detach(), state["exp_avg"], state["exp_avg_sq"], self.averages[table], rows
        share_threads()
        arrays = (part.numpy() for part in parts)
        _catch_up(*arrays, self.since[table], self.factors.astype(np.float32), np.float32(eps))

    def step(self, average_rate: float) -> None:
        """Take the tables' sparse gradients, of rows that have been caught up."""
        (first, second), lr = self.settings["betas"], self.settings["lr"]
        for table in self.averages:
            state = self.optimiser.state[table]
            steps = int(state["step"].add_(1))
            if (grad := table.grad) is not None and grad.is_sparse:
                # The step itself is then one more with no gradient.
                parts = state["exp_avg"], state["exp_avg_sq"], grad._indices()[0], grad._values()
                shares = np.float32(1 / first - 1), np.float32(1 / second - 1)
                _add_gradients(*(part.numpy() for part in parts), *shares)
            table.grad = None
        f = self.factors.T.copy()
        f[M] *= first
        f[V] *= second
        f[[W, W_U]] *= 1 - lr * self.settings["weight_decay"]
        f[W_U] -= lr * (1 - second**steps) ** 0.5 / (1 - first**steps) * f[M] / np.sqrt(f[V])
        f[[A, A_W, A_U]] *= 1 - average_rate
        f[[A_W, A_U]] += average_rate * f[[W, W_U]]
        self.factors = np.ascontiguousarray(np.vstack([f.T, UP_TO_DATE]))
        if len(self.factors) > MOST_BEHIND:
            self.flush()

    def flush(self) -> None:
        """Bring every row up to date."""
        for table, since in self.since.items():
            self.catch_up(table, torch.arange(len(table)))
            since[:] = 0
        self.factors = UP_TO_DATE


@compiled(parallel=True, fastmath=True, error_model="numpy")
def _catch_up(
    table: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    average: np.ndarray,
    rows: np.ndarray,
    since: np.ndarray,
    factors: np.ndarray,
    eps: np.float32,
) -> None:
    for place in numba.prange(len(rows)):
        row = rows[place]
        w, m, v, f = table[row], first[row], second[row], factors[since[row]]
        of_m, of_v, of_w, w_u, of_a, a_w, a_u = f[M], f[V], f[W], f[W_U], f[A], f[A_W], f[A_U]
        mean = average[row] if len(average) else np.zeros_like(w)
        for j in range(len(w)):
            u = m[j] / (np.sqrt(v[j]) + eps)
            mean[j] = of_a * mean[j] + a_w * w[j] + a_u * u
            w[j], m[j], v[j] = of_w * w[j] + w_u * u, of_m * m[j], of_v * v[j]
        since[row] = len(factors) - 1


@compiled(parallel=True, fastmath=True)
def _add_gradients(
    first: np.ndarray,
    second: np.ndarray,
    rows: np.ndarray,
    gradients: np.ndarray,
    first_share: np.float32,
    second_share: np.float32,
) -> None:
    for place in numba.prange(len(rows)):
        m, v, g = first[rows[place]], second[rows[place]], gradients[place]
        for j in range(len(g)):
            m[j] += first_share * g[j]
            v[j] += second_share * g[j] * g[j]
