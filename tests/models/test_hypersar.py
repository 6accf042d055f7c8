import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode

from hypersar.nn import csr as sparse
from hypersar.nn import losses
from hypersar.nn.hypergraph import hyperedge_index_of
from hypersar.signals.batch import Context
from hypersar.text.queries import QueryReader
from hypersar.training.distributed import Processes
from hypersar.training.trainer import Trainer
from tests.helpers import DEVICES, build, frame, needs_cuda, random_log, settings_for
from tests.nn.test_convolution import dense_formula

EXACT = ("model.precision=float32", "model.init_std=0.5", "model.user_dropout=0")


def whole_batch(model, device="cpu"):
    generator = torch.Generator(device).manual_seed(0)
    return model.sampler(torch.arange(len(model.user), device=device), generator, 1), generator


def dense_parts(model):
    log, options = model.corpus.log, model.options
    inputs = torch.cat([model.entities, model.keywords.residual])
    nodes, rows = hyperedge_index_of(log, model.corpus.bags).numpy()
    hyperedges = np.zeros((len(log), len(inputs)))
    hyperedges[rows, nodes] = 1
    a = dense_formula(hyperedges)
    layers = [torch.linalg.matrix_power(a, n) @ inputs for n in range(options.layers + 1)]
    layers[0] = layers[0] * options.input_weight
    users, items, keywords = (
        torch.stack(layers)
        .mean(0)
        .split([len(log.users), len(log.items), len(model.keywords.residual)])
    )
    bags = torch.tensor(model.corpus.bags.toarray())[log.query]
    return (
        inputs,
        users,
        items,
        keywords if options.query_layer == "final" else model.keywords.residual,
        bags,
    )


def dense_likelihood(model, users, items, keywords, bags):
    asked = bags.sum(1) > 0
    sides = (users[model.user][asked], items[model.item][asked])
    return sum(F.cross_entropy(side @ keywords.T, F.normalize(bags[asked], p=1)) for side in sides)


def assert_same_loss(model, got, expected):
    torch.testing.assert_close(got, expected, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(loss, list(model.parameters())) for loss in (got, expected)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("layer", ["input", "final"])
def test_paper_loss_equals_the_formula(layer):
    options = (
        "model.edge_dropout=0",
        "model.ql_weight=0.3",
        "model.l2=0.01",
        f"model.query_layer={layer}",
    )
    model = build(random_log(), "recipe=paper", *EXACT, *options)
    batch, generator = whole_batch(model)
    inputs, users, items, keywords, bags = dense_parts(model)
    u, q = users[model.user], bags @ keywords

    def score(i):
        return (u * i + u * q + i * q).sum(1)

    matching = -F.logsigmoid(score(items[model.item]) - score(items[batch.negatives[:, 0]])).mean()
    likelihood = dense_likelihood(model, users, items, keywords, bags)
    expected = matching + 0.01 * inputs.square().sum() + 0.3 * likelihood
    assert_same_loss(model, model.loss(batch, generator), expected)


def tuned_context(model, users, items, keywords, user, query, leave_out=None, doubt=0):
    log, kind = model.corpus.log, int(query > 0)
    bag = torch.tensor(model.corpus.bags.toarray()[query])
    same = set(log.item[(log.user == user) & (log.query == query)]) - {leave_out}
    recalled = F.normalize(items)[sorted(same)].sum(0) / max(len(same), 1) ** 0.5
    rows = float((model.corpus.bags.toarray()[log.query] @ bag.numpy()).sum())
    words = rows / (rows + doubt or 1) * bag @ keywords / bag.sum().clamp(1) ** 0.5
    context = model.user_gates[kind] * users[user] + words
    return (
        F.normalize(context + model.memory_gates[kind] * recalled, dim=0) / model.temperatures[kind]
    )


@pytest.fixture
def tuned():
    options = (
        "model.edge_dropout=0",
        "model.ql_weight=0.3",
        "model.negatives=6",
        "model.group_size=18",
    )
    model = build(random_log(), "recipe=tuned", *EXACT, *options)
    with torch.no_grad():
        for gates in (model.user_gates, model.memory_gates):
            gates.uniform_(0.5, 1.5, generator=torch.Generator().manual_seed(0))
    return model


def test_tuned_loss_equals_a_loop_over_rows(tuned):
    batch, generator = whole_batch(tuned)
    _, users, items, keywords, bags = dense_parts(tuned)
    log, matching = tuned.corpus.log, 0
    for row, (user, item, query) in enumerate(zip(log.user, log.item, log.query, strict=True)):
        context = tuned_context(tuned, users, items, keywords, user, query, leave_out=item)
        logits = F.normalize(items) @ context + tuned.options.prior * tuned.log_popularity
        candidates = [item, *batch.negatives[row // batch.group_size].tolist()]
        corrected = (logits - tuned.sampler.log_expected)[candidates]
        matching -= corrected.log_softmax(0)[0] * tuned.weight[row] / len(log)
    expected = matching + 0.3 * dense_likelihood(tuned, users, items, keywords, bags)
    assert_same_loss(tuned, tuned.loss(batch, generator), expected)


def test_the_saved_scorer_scores_as_the_trained_model(tuned):
    _, users, items, keywords, _ = dense_parts(tuned)
    log, scorer, reader = tuned.corpus.log, tuned.scorer(), QueryReader(tuned.corpus.vocabulary)
    prior = (tuned.options.prior + tuned.options.prior_boost) * tuned.log_popularity
    for user in range(len(log.users)):
        for query, text in enumerate(log.queries):
            expected = F.normalize(items) @ tuned_context(
                tuned, users, items, keywords, user, query, doubt=tuned.options.keyword_doubt
            )
            got = scorer.scores([Context(user, reader.read(text), np.array([0]))])[0]
            np.testing.assert_allclose(got, (expected + prior).detach(), atol=1e-4)


def test_one_very_long_query_adds_a_bounded_hyperedge():
    text = " ".join(f"w{n}" for n in range(5000))
    model = build(frame([("a", "x", text), ("b", "x", text)]))
    assert len(model.convolution.operator.values) <= 36**2


class HostReads(TorchDispatchMode):
    """Records the operations that make a GPU wait for the host."""

    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if any(
            name in str(operation)
            for name in ("nonzero", "unique", "_local_scalar", "masked_select")
        ):
            self.found.add(str(operation))
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize("recipe", ["paper", "tuned"])
def test_the_gpu_path_equals_the_cpu_path_and_reads_nothing_back(monkeypatch, recipe):
    model = build(
        random_log(), f"recipe={recipe}", *EXACT, "model.ql_weight=0.3", "model.edge_dropout=0.3"
    )
    with HostReads() as reads:
        fused = model.loss(*whole_batch(model))
    assert reads.found
    for module in (sparse, losses):
        monkeypatch.setattr(module, "host_can_look", lambda tensor: False)
    with HostReads() as reads:
        plain = model.loss(*whole_batch(model))
        plain.backward(retain_graph=True)
    assert not reads.found
    assert_same_loss(model, plain, fused)


@needs_cuda
@pytest.mark.parametrize("recipe", ["paper", "tuned"])
def test_a_cuda_step_does_not_wait_for_the_host(recipe):
    model = build(random_log(), f"recipe={recipe}")
    trainer = Trainer(model, settings_for(f"recipe={recipe}").train, Processes.alone("cuda"))
    rows, seed = torch.arange(model.rows, device="cuda"), torch.ones((), dtype=int, device="cuda")
    trainer.recorded = None
    trainer.backward(rows, seed)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = trainer.backward(rows, seed)
        trainer.optimiser.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("recipe", ["paper", "tuned"])
@pytest.mark.parametrize("queries", ["mixed", "none", "all"])
def test_odd_logs_and_batches_of_one_train(device, recipe, queries):
    rows = random_log(rows=30)
    rows["query"] = {"mixed": rows["query"], "none": "", "all": "rock"}[queries]
    overrides = (f"recipe={recipe}", "train.batch_size=1")
    model = build(rows, *overrides)
    trainer = Trainer(model, settings_for(*overrides).train, Processes.alone(device))
    assert np.isfinite(trainer.epoch(1))
    assert all(weight.isfinite().all() for weight in model.parameters())
    assert np.isfinite(model.scorer().items).all()
