"""The hypergraph of a log: users, then items, then keywords, with one hyperedge a row.

An anonymous row joins only its item and its keywords.
"""

import numpy as np
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.util.sparse import one_hot


def incidence(log: Log, bags: sp.csr_array) -> sp.csr_array:
    """Return Hᵀ, hyperedges by nodes. `bags` is the log's queries by keywords."""
    users, items = one_hot(log.user, len(log.users)), one_hot(log.item, len(log.items))
    return sp.hstack([users, items, bags[log.query]], format="csr")


def adjacency(hyperedges: sp.csr_array) -> sp.csr_array:
    """Return A = Dv^-1/2 H De^-1 Hᵀ Dv^-1/2. An isolated node has a zero row."""
    edge_scale = sp.diags_array(hyperedges.sum(axis=1, dtype=np.float64) ** -0.5)
    node_scale = sp.diags_array(hyperedges.sum(axis=0, dtype=np.float64).clip(1) ** -0.5)
    half = edge_scale @ hyperedges @ node_scale
    return sp.csr_array(half.T @ half, dtype=np.float32)
