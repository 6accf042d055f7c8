"""What the benchmark compares with.

python -m scripts.speed.rivals NAME SECONDS OUT [key=value ...]

`plain` is HyperSaR's paper recipe in ordinary PyTorch, `lightgcn` is PyG's model, and `als` is
implicit's. The first two stop after the epoch in which SECONDS run out. All use our evaluator.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from hypersar.ranking.ranker import Ranker
from hypersar.signals.history import Histories
from hypersar.signals.scorers.dot import DotScorer
from hypersar.text.queries import QueryReader
from hypersar.text.vocabulary import Vocabulary
from scripts.common import load, score, settings_for

WIDTH, LAYERS, EPOCHS = 64, 2, 100
NO_KEYWORDS = np.zeros((0, WIDTH), np.float32)


def descend(parameters, loss_of, rows, batch_size, lr, budget):
    import torch

    optimiser, seconds = torch.optim.Adam(parameters, lr=lr), []
    while len(seconds) < EPOCHS and sum(seconds) < budget:
        start = time.perf_counter()
        for batch in torch.randperm(rows).split(batch_size):
            optimiser.zero_grad()
            loss_of(batch).backward()
            optimiser.step()
        # Reading a weight waits for the device.
        optimiser.param_groups[0]["params"][0].sum().item()
        seconds.append(time.perf_counter() - start)
    return seconds


def plain(log, vocabulary, budget):
    import torch
    import torch.nn.functional as F

    from hypersar.nn.hypergraph import hyperedge_index_of
    from hypersar.nn.operator import operator

    torch.manual_seed(0)
    bags = vocabulary.bags(log.queries)
    sizes = [len(log.users), len(log.items), len(vocabulary)]
    with torch.device("cpu"):
        graph = operator(hyperedge_index_of(log, bags), sum(sizes))
    graph = graph.to(torch.get_default_device()).tensor().to_sparse_coo().coalesce()
    places, values = graph.indices(), graph.values()
    table = torch.nn.Parameter(torch.randn(sum(sizes), WIDTH) / WIDTH)
    user, item, query, bags = map(torch.tensor, (log.user, log.item, log.query, bags.toarray()))

    def embed(dropout):
        kept = torch.rand(len(values)) >= dropout
        matrix = torch.sparse_coo_tensor(places[:, kept], values[kept] / (1 - dropout), graph.shape)
        layer = total = table
        for _ in range(LAYERS):
            layer = torch.sparse.mm(matrix, layer)
            total = total + layer
        return *(total / (LAYERS + 1)).split(sizes)[:2], table.split(sizes)[2]

    def loss_of(batch):
        users, items, keywords = embed(0.2)
        bag = bags[query[batch]]
        who, what, other = (
            users[user[batch]],
            items[item[batch]],
            torch.randint(sizes[1], batch.shape),
        )
        matching = -F.logsigmoid(((who + bag @ keywords) * (what - items[other])).sum(1)).mean()
        asked = bag.any(1)
        wanted = F.normalize(bag[asked], p=1)
        likelihood = sum(F.cross_entropy(x[asked] @ keywords.T, wanted) for x in (who, what))
        return matching + 0.001 * likelihood if asked.any() else matching

    seconds = descend([table], loss_of, len(log), 1024, 0.001, budget)
    users, items, keywords = (part.detach().cpu().numpy() for part in embed(0))
    return DotScorer(items, users[None], keywords), seconds


def lightgcn(log, vocabulary, budget):
    """Large batches and a CSR graph, which are far quicker than its default edge list."""
    import torch
    from torch_geometric.nn import LightGCN
    from torch_geometric.utils import to_torch_csr_tensor, to_undirected

    torch.manual_seed(0)
    users, items, seen = len(log.users), len(log.items), log.user_items.tocoo()
    pairs = torch.tensor(np.stack([seen.row, seen.col + users])).long()
    graph = to_torch_csr_tensor(to_undirected(pairs), size=users + items)
    model = LightGCN(users + items, WIDTH, LAYERS)

    def loss_of(batch):
        wrong = torch.stack([pairs[0, batch], users + torch.randint(items, batch.shape)])
        both = torch.cat([pairs[:, batch], wrong], dim=1)
        return model.recommendation_loss(*model(graph, both).chunk(2), node_id=both.unique())

    seconds = descend(model.parameters(), loss_of, seen.nnz, 16384, 0.01, budget)
    final = model.get_embedding(graph).detach().numpy()
    return DotScorer(final[users:], final[None, :users], NO_KEYWORDS), seconds


def als(log, vocabulary, budget, regularization=100.0, alpha=30.0):
    """The settings are the best of four on Last.fm's valid rows."""
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(WIDTH, regularization, alpha, random_state=0)
        model.fit(sp.csr_matrix(log.user_items.sign()), show_progress=False)
    return DotScorer(model.item_factors, model.user_factors[None], NO_KEYWORDS), []


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, budget, out, *overrides = sys.argv[1:]
    dataset, part = load(*overrides)
    log, rows = dataset.up_to(part - 1), dataset.only(part)
    vocabulary = Vocabulary.from_log(log, settings_for("recipe=paper").text)
    if name == "plain":
        import torch

        from hypersar.training.distributed import Processes

        torch.set_default_device(Processes.alone(settings_for(*overrides).device).device)
    rival = {"plain": plain, "lightgcn": lightgcn, "als": als}[name]
    scorer, seconds = rival(log, vocabulary, float(budget))
    scorer.learn_fold_in(log.user_items.sign())
    ranker = Ranker(Histories.of(log), scorer, QueryReader(vocabulary))
    metrics = {"test": score(ranker, rows), "timing": {"epoch_seconds": seconds}}
    Path(out).write_text(json.dumps(metrics))
