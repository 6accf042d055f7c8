"""The hypergraph of a log: users, then items, then keywords, with one hyperedge a row.

An anonymous row joins only its item and its keywords.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor
from torch_geometric.data import Data

from hypersar.data.log import Log
from hypersar.data.sources.table import from_frame
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.settings import DataSettings, TextSettings
from hypersar.util.sparse import one_hot


def hyperedge_index_of(log: Log, bags: sp.csr_array) -> Tensor:
    """Return [2, memberships]: nodes, and their rows. `bags` is the log's queries by keywords."""
    users, items = one_hot(log.user, len(log.users)), one_hot(log.item, len(log.items))
    members = sp.hstack([users, items, bags[log.query]], format="csr").tocoo()
    return torch.from_numpy(np.stack([members.col, members.row], dtype=np.int64))


class HypergraphData(Data):
    """A hypergraph whose nodes and hyperedges stay separate when PyG's loaders batch it.

    A plain `Data` offsets both rows of `hyperedge_index` by the number of nodes, which merges the
    hyperedges of different graphs. Give it `x` or `num_nodes`, and optionally `hyperedge_weight`.

    >>> from torch_geometric.data import Batch
    >>> graph = HypergraphData(num_nodes=1, hyperedge_index=torch.tensor([[0, 0], [0, 1]]))
    >>> Batch.from_data_list([graph, graph]).hyperedge_index.tolist()
    [[0, 0, 1, 1], [0, 1, 2, 3]]
    """

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        if key != "hyperedge_index":
            return super().__inc__(key, value, *args, **kwargs)
        # The last hyperedges may have a weight but no nodes.
        sizes = value[1].bincount(minlength=len(getattr(self, "hyperedge_weight", ())))
        return torch.tensor([[self.num_nodes], [len(sizes)]])


class LogData(HypergraphData):
    """A log as `to_pyg` gives it. PyG's loaders batch these.

    hyperedge_index: [2, memberships], as `HyperSaRConv` takes it.
    user_ids, item_ids, keywords: The names of the nodes, which are numbered in this order.
    user, item: [rows], each row's places in the ids. An anonymous row's user is -1.
    is_keyword: [nodes].
    """

    @property
    def bags(self) -> Tensor:
        """[rows, keywords], sparse, with 1 for each keyword of a row's query. It is built anew."""
        node, row = self.hyperedge_index[:, self.is_keyword[self.hyperedge_index[0]]]
        places = torch.stack([row, self.is_keyword.cumsum(0)[node] - 1])
        ones, shape = (
            torch.ones(len(row), device=row.device),
            (len(self.item), int(self.is_keyword.sum())),
        )
        return torch.sparse_coo_tensor(places, ones, shape, check_invariants=True).coalesce()


def to_pyg(log: pd.DataFrame, max_keywords: int = 2000) -> LogData:
    """Return a log of `item`, and maybe `user` and `query`, as a hypergraph.

    It is read as `hypersar.fit` reads it. As in the paper, the commonest words are its keywords.

    >>> data = to_pyg(pd.DataFrame({"user": "ann", "item": "tea", "query": ["green tea", ""]}))
    >>> data.keywords, data.hyperedge_index.tolist()
    (['green', 'tea'], [[0, 1, 2, 3, 0, 1], [0, 0, 0, 0, 1, 1]])
    """
    rows = from_frame(log, None, DataSettings()).log
    vocabulary = Vocabulary.from_log(rows, TextSettings(max_keywords, 1, False, False, False))
    entities = len(rows.users) + len(rows.items)
    return LogData(
        hyperedge_index=hyperedge_index_of(rows, vocabulary.bags(rows.queries)),
        num_nodes=entities + len(vocabulary),
        user_ids=rows.users.names.tolist(),
        item_ids=rows.items.names.tolist(),
        keywords=vocabulary.names,
        user=torch.tensor(rows.user),
        item=torch.tensor(rows.item),
        is_keyword=torch.arange(entities + len(vocabulary)) >= entities,
    )
