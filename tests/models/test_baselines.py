"""Each baseline against an answer worked out another way."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from torch_geometric.nn import LightGCN

from hypersar.nn.csr import EdgeDropout
from hypersar.nn.losses import binary_cross_entropy, bpr
from hypersar.signals.batch import Context
from hypersar.text.queries import QueryReader
from hypersar.util.errors import HypersarError
from tests.helpers import build, random_log
from tests.models.test_hypersar import whole_batch


def scores_of(model, users, texts):
    reader, seen = QueryReader(model.corpus.vocabulary), model.corpus.seen
    pairs = zip(users, texts, strict=True)
    return model.scorer().scores(
        [Context(u, reader.read(text), seen[[u]].indices) for u, text in pairs]
    )


def test_lightgcn_equals_pygs_model():
    model = build(random_log(), "model=lightgcn")
    edges = torch.stack([model.user, model.item + model.user_count])
    reference = LightGCN(len(model.entities), 64, num_layers=2)
    reference.embedding.weight = model.entities
    torch.testing.assert_close(
        model.embeddings(), reference.get_embedding(torch.cat([edges, edges.flip(0)], 1))
    )


def test_lightgcns_gradient_with_dropout_equals_the_dense_one():
    model = build(random_log(), "model=lightgcn", "model.edge_dropout=0.5")
    batch, x = whole_batch(model)[0], model.entities
    a = model.graph.tensor(EdgeDropout(0.5, batch.seed)).to_dense()
    outputs = (model.embeddings(batch), (x + a @ x + a @ a @ x) / 3)
    torch.testing.assert_close(*(torch.autograd.grad(y.exp().sum(), x)[0] for y in outputs))


@pytest.mark.parametrize(
    ("name", "loss", "extra"),
    [
        ("mf", bpr, ()),
        ("fm", bpr, ()),
        ("deepfm", bpr, ("model.dropout=0",)),
        ("drem", binary_cross_entropy, ()),
    ],
)
def test_the_saved_scores_are_the_ones_that_were_trained(name, loss, extra):
    model = build(random_log(), f"model={name}", "model.init_std=0.3", *extra)
    (batch, generator), log = whole_batch(model), model.corpus.log
    scores = torch.tensor(scores_of(model, log.user, log.queries[log.query]))
    expected = loss(
        scores[batch.rows, model.item], scores[batch.rows, batch.negatives[:, 0]]
    ).mean()
    torch.testing.assert_close(model.loss(batch, generator), expected)


@pytest.mark.parametrize("prior", [0, 1])
def test_jsr_ranks_searches_by_the_items_language_model_whoever_asks(prior):
    model = build(
        random_log(), "model=jsr", "recipe=paper", "model.init_std=0.3", f"model.prior={prior}"
    )
    logits = model.entities[model.user_count :] @ model.projection @ model.words.T
    expected = (
        logits.log_softmax(1)[:, model.corpus.vocabulary.known(["acid", "jazz"])].mean(1).detach()
    ).numpy() + prior * np.log1p(model.corpus.popularity)
    np.testing.assert_allclose(
        scores_of(model, [0, 1], ["acid jazz"] * 2), [expected] * 2, atol=1e-5
    )


@pytest.mark.parametrize(("users", "items"), [(9, 14), (14, 9)])
def test_ease_equals_a_ridge_regression_for_each_item(users, items):
    model = build(random_log(users=users, items=items), "model=ease", "model.ridge=2")
    x = model.corpus.seen.toarray().astype(float)
    others = [np.delete(x, item, axis=1) for item in range(items)]
    expected = [
        Ridge(2, fit_intercept=False).fit(rest, x[:, n]).predict(rest)
        for n, rest in enumerate(others)
    ]
    np.testing.assert_allclose(scores_of(model, range(users), [""] * users).T, expected, atol=1e-4)


def test_ease_refuses_a_log_that_cannot_fit(monkeypatch):
    monkeypatch.setattr("hypersar.util.limits.host_memory", lambda: 100)
    with pytest.raises(HypersarError, match="9 by 9 matrix, which needs about"):
        build(random_log(), "model=ease").scorer()


def test_bm25_equals_its_formula():
    model = build(random_log(), "model=bm25")
    log = model.corpus.log
    documents = [
        " ".join(log.queries[log.query[log.item == item]]).split() for item in range(len(log.items))
    ]
    count, length = (
        np.array(list(map(f, documents))) for f in (lambda words: words.count("hard"), len)
    )
    having = (count > 0).sum()
    idf = np.log(1 + (len(documents) - having + 0.5) / (having + 0.5))
    expected = idf * count / (count + 1.5 * (0.25 + 0.75 * length / length.mean()))
    np.testing.assert_allclose(scores_of(model, [0], ["hard"])[0], expected, atol=1e-4)


def test_plrec_equals_a_dense_svd_and_ridge():
    model = build(random_log(), "model=plrec", "model.rank=3", "model.ridge=2")
    x = model.corpus.seen.toarray().astype(float)
    _, singular, right = np.linalg.svd(x)
    z = x @ right[:3].T * np.sqrt(singular[:3])
    expected = Ridge(2, fit_intercept=False).fit(z, x).predict(z)
    np.testing.assert_allclose(scores_of(model, range(9), [""] * 9), expected, atol=1e-4)
