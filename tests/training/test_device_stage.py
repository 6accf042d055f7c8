from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

import hypersar
from hypersar.data.demo import generate_tastes
from hypersar.ranking.answers import rank_many
from hypersar.ranking.batching import ask_one
from hypersar.ranking.pipeline import run
from hypersar.ranking.request import Request
from hypersar.training.device_stage import DeviceStage
from tests.helpers import DEVICES, needs_cuda, quick_fit, random_log
from tests.text.tiny_bert import WORDS, write_bert

REQUESTS = [
    Request("2"),
    Request("2", "acid jazz", k=300),
    Request(None, k=200, offset=50),
    Request("5", deny=["band-1"], allow=[f"band-{n}" for n in range(9)]),
]


@pytest.mark.parametrize("device", DEVICES)
def test_the_device_retrieves_and_ranks_as_the_host_does(demo_model, device):
    host = demo_model.ranker
    items = torch.from_numpy(host.scorer.items).to(device)
    there = replace(host, exact_stage=partial(DeviceStage, items))
    assert rank_many(there, REQUESTS) == rank_many(host, REQUESTS)
    every = np.arange(len(host.items) + 1)
    for request in REQUESTS:
        asked = ask_one(host, replace(request, k=1, offset=0))
        assert isinstance((ranked := run(there, asked)).rest, DeviceStage)
        got, wanted = (one.ranks(every * 0, every) for one in (ranked, run(host, asked)))
        assert ((got == 0) == (wanted == 0)).all()
        assert (got == wanted).mean() > 0.99


@needs_cuda
def test_a_whole_fit_on_cuda_is_as_good_as_on_the_cpu():
    log, items = generate_tastes()
    later, figures = np.random.default_rng(0).random(len(log)) < 0.2, []
    for device in ("cpu", "cuda"):
        model = hypersar.fit(log[~later], items=items, emb="random", device=device, verbose=False)
        assert model.ranker.rerankers
        assert model.ranker.exact_stage is None
        figures.append(model.evaluate(log[later])["all"]["ndcg@10"])
    assert figures[1] == pytest.approx(figures[0], rel=0.05)


@needs_cuda
def test_an_encoder_on_cuda_gives_the_cpus_vectors_and_the_model_serves_on_the_cpu(
    tmp_path, monkeypatch
):
    write_bert(tmp_path / "bert", 0)
    items = pd.DataFrame({"item": [f"i{n}" for n in range(6)], "title": WORDS})
    settings, vectors = {"emb.name": str(tmp_path / "bert"), "emb.semantic": True}, []
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("HYPERSAR_CACHE", str(tmp_path / device))
        model = quick_fit(random_log(), items=items, emb="hf", device=device, settings=settings)
        own = model.ranker.encodings
        vectors.append(own.centre + own.levels * own.scales[:, None])
    np.testing.assert_allclose(*vectors, atol=0.02)
    model.save(tmp_path / "model")
    assert hypersar.load(tmp_path / "model").recommend(query="bebop")["item"][0] == "i5"
