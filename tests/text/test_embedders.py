import gzip
import importlib.util
import json
import pickle
import shutil
import socket
from types import SimpleNamespace

import fsspec
import numpy as np
import pytest
import torch
import transformers
from gensim.models.fasttext import FastText, save_facebook_model
from huggingface_hub.errors import HfHubHTTPError

import hypersar
from hypersar.data.demo import generate_tastes
from hypersar.data.log import Log
from hypersar.text.embedders import Embedder, build_embedder, cache, hf, restore_embedder
from hypersar.text.features import KeywordFeatures
from hypersar.util.errors import HypersarError
from hypersar.util.settings import EmbedderSettings
from tests.helpers import frame, quick_fit, random_log
from tests.text.tiny_bert import WORDS, write_bert


def built(loader, rows=None, **options):
    options = {key: str(value) for key, value in options.items()}
    log = Log() if rows is None else Log.from_frame(rows)
    return build_embedder(EmbedderSettings("x", loader, **options), log, 0)


def write_vec(path, seed):
    vectors = np.random.default_rng(seed).normal(size=(len(WORDS), 8))
    vectors[-1] = vectors[1]
    lines = [
        f"{word} {' '.join(map(str, row))} \n" for word, row in zip(WORDS, vectors, strict=True)
    ]
    with fsspec.open(path, "wt", compression="infer") as file:
        file.writelines([f"{len(WORDS)} 8\n", *lines])
    return vectors


def write_bin(path, seed):
    model = FastText([WORDS] * 20, vector_size=8, bucket=500, min_count=1, seed=seed, workers=1)
    save_facebook_model(model, str(path))
    return model.wv


@pytest.fixture(params=["fasttext", "gensim"])
def library(request, monkeypatch):
    if importlib.util.find_spec(request.param) is None:
        pytest.skip("fasttext-wheel has no wheel for this Python")
    if request.param == "gensim":
        find = importlib.util.find_spec
        monkeypatch.setattr(
            importlib.util,
            "find_spec",
            lambda name, *rest: None if name == "fasttext" else find(name, *rest),
        )
    return request.param


@pytest.mark.parametrize("recipe", ["paper", "tuned"])
@pytest.mark.parametrize(
    ("name", "write", "emb", "key"),
    [
        ("v.vec", write_vec, "fasttext", "path"),
        ("v.bin", write_bin, "fasttext", "path"),
        ("bert", write_bert, "hf", "name"),
    ],
)
def test_the_model_depends_on_the_vectors_and_nothing_else_about_them(
    tmp_path, recipe, name, write, emb, key
):
    def items(copy, seed):
        write(path := tmp_path / f"{copy}{name}", seed)
        return quick_fit(
            random_log(), emb=emb, recipe=recipe, settings={f"emb.{key}": path}
        ).item_vectors()

    first = items("a", 1)
    assert np.array_equal(first, items("b", 1))
    assert not np.allclose(first, items("c", 2), atol=1e-4)


@pytest.mark.parametrize("name", ["v.vec", "V.VEC", "v.vec.gz", "v.vec.zip"])
def test_vec_files_give_their_vectors(tmp_path, name):
    vectors = write_vec(tmp_path / name, 0)
    got = built("fasttext", path=tmp_path / name).embed(["jazz", "acid jazz", "absent"])
    np.testing.assert_allclose(got, [vectors[1], vectors[1:3].mean(0), np.zeros(8)], atol=1e-6)


def test_bin_files_give_their_vectors_for_new_words_too(tmp_path, library):
    vectors = write_bin(tmp_path / "v.bin", 0)
    got = built("fasttext", path=tmp_path / "v.bin").embed(["jazz", "jazzy"])
    np.testing.assert_allclose(got, [vectors["jazz"], vectors["jazzy"]], atol=1e-6)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Put a model in an empty hub cache, as its newest commit. There is no network."""

    def no_network(*_, **__):
        raise socket.gaierror("There is no network.")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("socket.getaddrinfo", no_network)
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("A request is being retried."))

    def folder_for(name, commit):
        repository = tmp_path / f"models--{name.replace('/', '--')}"
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs" / "main").write_text(commit * 40)
        (folder := repository / "snapshots" / (commit * 40)).mkdir(parents=True)
        return folder

    return folder_for


@pytest.mark.parametrize(
    ("loader", "write"),
    [
        ("fasttext", lambda folder, seed: write_bin(folder / "model.bin", seed)),
        ("hf", write_bert),
    ],
)
def test_a_cached_hub_model_needs_no_network_and_keeps_its_commit(publish, loader, write):
    write(publish("some/model", "a"), 0)
    embedder = built(loader, name="some/model", pooling="mean")
    first = embedder.cached(["jazz"])
    write(publish("some/model", "b"), 1)
    assert np.array_equal(restore_embedder(embedder.state()).embed(["jazz"]), first)
    assert not np.allclose(built(loader, name="some/model", pooling="mean").cached(["jazz"]), first)


@pytest.mark.parametrize(
    ("name", "write", "loader", "key"),
    [("v.vec", write_vec, "fasttext", "path"), ("bert", write_bert, "hf", "name")],
)
def test_replaced_weights_are_refused_and_a_fresh_copy_is_not(tmp_path, name, write, loader, key):
    write(tmp_path / name, 0)
    embedder = built(loader, **{key: tmp_path / name})
    vectors, state = embedder.embed(["jazz"]), embedder.state()
    write(tmp_path / name, 0)
    assert np.array_equal(pickle.loads(pickle.dumps(embedder)).embed(["jazz"]), vectors)
    of_format_1 = {k: state[k] for k in state.keys() & {"tag", "name", "path", "pooling", "layers"}}
    assert np.array_equal(restore_embedder(of_format_1).embed(["jazz"]), vectors)
    not_yet_read = restore_embedder(state)
    write(tmp_path / name, 1)
    for use in (lambda: restore_embedder(state), lambda: not_yet_read.embed(["jazz"])):
        with pytest.raises(HypersarError, match="has changed"):
            use()


def write_sentence_model(folder, prompts, default=None):
    """A BERT whose makers pool its first token, and scale that to length 1."""
    write_bert(folder, 0)
    layers = [("Transformer", ""), ("Pooling", "1_Pooling"), ("Normalize", "2_Normalize")]
    modules = [
        {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for n, (kind, path) in enumerate(layers)
    ]
    pooling = {
        "word_embedding_dimension": 16,
        "pooling_mode_cls_token": True,
        "pooling_mode_mean_tokens": False,
    }
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
    (folder / "modules.json").write_text(json.dumps(modules))
    config = {"prompts": prompts, "default_prompt_name": default}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(config))


@pytest.mark.parametrize(
    ("name", "prompts", "options", "query", "document"),
    [
        ("some/model", {"query": "acid ", "document": "hard "}, {}, "acid jazz", "hard jazz"),
        ("some/model", {}, {"query_prefix": "soft "}, "soft jazz", "jazz"),
        ("intfloat/e5-small-v2", {}, {}, "query: jazz", "passage: jazz"),
        ("intfloat/e5-small-v2", {}, {"query_prefix": "soft "}, "soft jazz", "passage: jazz"),
        ("some/model", {"query": "acid ", "passage": "hard "}, {}, "acid jazz", "hard jazz"),
        ("some/model", {"document": "", "corpus": "hard "}, {}, "jazz", "hard jazz"),
        ("some/model", {"passage": "hard "}, {"document_prefix": ""}, "jazz", "jazz"),
    ],
)
def test_a_sentence_model_keeps_its_pooling_and_prefixes(
    publish, monkeypatch, name, prompts, options, query, document
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    write_sentence_model(folder := publish(name, "a"), prompts)
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder)
    embedder = restore_embedder(built("hf", name=name, **options).state())
    assert embedder.reads_sentences
    assert not built("hf", name=name, pooling="mean").reads_sentences
    for reader, text in ((embedder, query), (embedder.for_documents(), document)):
        first = model(**tokeniser(text, return_tensors="pt")).last_hidden_state[0, 0].detach()
        np.testing.assert_allclose(reader.embed(["jazz"])[0], first / first.norm(), atol=1e-6)


def first_token(folder, text, dtype=torch.float32):
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(folder, dtype=dtype)
    return model(**tokens).last_hidden_state[0, 0].detach().float()


def assert_same_direction(got, wanted):
    np.testing.assert_allclose(got / np.linalg.norm(got), wanted / wanted.norm(), atol=1e-6)


@pytest.mark.parametrize(("name", "document"), [("retrieval", "acid jazz"), ("query", "jazz")])
def test_a_default_prompt_is_used_unless_one_is_named_for_a_role(
    tmp_path, monkeypatch, name, document
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    write_sentence_model(tmp_path, {name: "acid "}, default=name)
    embedder = built("hf", name=tmp_path)
    for reader, text in ((embedder, "acid jazz"), (embedder.for_documents(), document)):
        assert_same_direction(reader.embed(["jazz"])[0], first_token(tmp_path, text))


def as_saved_by_0_3(embedder):
    state = embedder.state() | {"query_prefix": None, "document_prefix": None}
    del state["dtype"]
    # Saving it again, as an update does, must not change it either.
    return restore_embedder(restore_embedder(state).state())


def test_a_model_saved_without_its_passage_prompt_goes_on_without_it(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    write_sentence_model(tmp_path, {"query": "acid ", "passage": "hard "})
    new = built("hf", name=tmp_path)
    old = as_saved_by_0_3(new)
    for reader, text in (
        (old, "acid jazz"),
        (old.for_documents(), "jazz"),
        (new.for_documents(), "hard jazz"),
    ):
        assert_same_direction(reader.cached(["jazz"])[0], first_token(tmp_path, text))


@pytest.mark.parametrize("pooling", ["auto", "cls"])
@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_a_half_precision_checkpoint_runs_in_float32(tmp_path, pooling, half):
    write_sentence_model(tmp_path, {})
    transformers.AutoModel.from_pretrained(tmp_path).to(half).save_pretrained(tmp_path)
    new = built("hf", name=tmp_path, pooling=pooling, layers="last")
    old = as_saved_by_0_3(new).cached(["jazz"])[0]
    assert_same_direction(exact := new.cached(["jazz"])[0], first_token(tmp_path, "jazz"))
    # An older model's vectors are still numbers of the checkpoint's precision.
    assert torch.tensor(old).to(half).tolist() == old.tolist() != exact.tolist()


@pytest.mark.parametrize("pooling", ["auto", "mean"])
@pytest.mark.parametrize("has_bfloat16", [True, False])
def test_documents_are_read_in_bfloat16_where_the_cpu_has_it(
    tmp_path, monkeypatch, pooling, has_bfloat16
):
    write_sentence_model(tmp_path, {})
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bfloat16})
    embedder, texts = built("hf", name=tmp_path, pooling=pooling), ["soft acid rock", "jazz"]
    exact, found = embedder.embed(texts), embedder.for_documents().embed(texts)
    assert found.dtype == np.float32
    assert np.array_equal(found, exact) != has_bfloat16
    np.testing.assert_allclose(found, exact, atol=0.03)


def test_a_long_encoding_that_is_stopped_keeps_its_finished_files(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "STEP", 2)
    monkeypatch.setattr(cache, "PER_FILE", 4)
    texts, asked = ["x" * n for n in range(9, 0, -1)], []

    def embed(some):
        asked.append([len(text) for text in some])
        if len(asked) == 3:
            raise KeyboardInterrupt
        return np.array([[len(text)] for text in some], np.float32)

    with pytest.raises(KeyboardInterrupt):
        cache.cached_vectors(str(tmp_path), texts, embed)
    assert cache.cached_vectors(str(tmp_path), texts, embed).ravel().tolist() == [*range(9, 0, -1)]
    assert asked == [[1, 2], [3, 4], [5, 6], [5, 6], [7, 8], [9]]


@pytest.mark.parametrize("kind", ["t5", "gpt2"])
def test_models_that_are_no_plain_encoders_give_their_hidden_states(tmp_path, kind):
    write_bert(tmp_path, 0)
    options = {"model_input_names": ["input_ids", "attention_mask"], "eos_token": "[SEP]"}
    tokeniser = transformers.AutoTokenizer.from_pretrained(tmp_path, **options)
    if kind == "t5":
        config = transformers.T5Config(vocab_size=11, d_model=8, d_kv=4, d_ff=8, num_layers=1)
        model = transformers.T5Model(config)
    else:
        config = transformers.GPT2Config(vocab_size=11, n_embd=8, n_layer=1, n_head=2)
        model, tokeniser.pad_token = transformers.GPT2Model(config), None
    model.eval().save_pretrained(tmp_path)
    tokeniser.save_pretrained(tmp_path)
    texts = ["soft acid rock", "jazz"]
    for text, got in zip(
        texts, built("hf", name=tmp_path, layers="last").embed(texts), strict=True
    ):
        states = getattr(model, "encoder", model)(**tokeniser(text, return_tensors="pt"))
        np.testing.assert_allclose(got, states.last_hidden_state[0].mean(0).detach(), atol=1e-5)


def test_a_compressed_model_is_to_be_unpacked(tmp_path):
    write_bin(tmp_path / "v.bin", 0)
    (tmp_path / "v.bin.gz").write_bytes(gzip.compress((tmp_path / "v.bin").read_bytes()))
    with pytest.raises(HypersarError, match="Unpack it"):
        built("fasttext", path=tmp_path / "v.bin.gz").embed(["jazz"])


@pytest.mark.parametrize("library", ["gensim"], indirect=True)
def test_gensim_says_that_it_cannot_read_a_supervised_model(tmp_path, library):
    write_bin(path := tmp_path / "v.bin", 0)
    content = bytearray(path.read_bytes())
    content[72] = 1  # The number of labels.
    path.write_bytes(content)
    with pytest.raises(HypersarError, match="Supervised.*[.]vec"):
        built("fasttext", path=path).embed(["jazz"])


def test_another_packages_embedder_is_found_by_its_tag():
    class Lengths(Embedder):
        tag, description = "lengths", "each text's length"

        @classmethod
        def build(cls, settings, log, seed):
            return cls()

        @classmethod
        def restore(cls, state):
            return cls()

        def embed(self, texts):
            return np.array([[len(text), 1] for text in texts], np.float32)

    assert restore_embedder(built("lengths").state()).cached(["jazz"]).tolist() == [[4, 1]]
    with pytest.raises(HypersarError, match="no embedder 'lenghts'.*lengths"):
        built("lenghts")


def test_subwords_forget_a_word_and_keep_what_others_need():
    embedder = built("fasttext", frame([("a", "x", "jazz"), ("b", "x", "jazzfunk")]))
    left = embedder.without({"jazzfunk"})
    assert not [part for part in left.state()["parts"] if set(part) & set("funk")]
    assert np.array_equal(left.embed(["jazz"]), embedder.embed(["jazz"]))
    assert built("fasttext", frame([("a", "x", "")])) is None


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    vectors = write_vec(tmp_path / "v.vec", 0)
    monkeypatch.setenv("HYPERSAR_CACHE", str(tmp_path / "v.vec" / "below a file"))
    got = built("fasttext", path=tmp_path / "v.vec").cached(["rock"])
    np.testing.assert_allclose(got, vectors[:1], atol=1e-6)


def test_the_wrong_kind_of_file_is_refused(tmp_path):
    write_vec(tmp_path / "text.bin", 0)
    write_bin(tmp_path / "binary.vec", 0)
    write_bin(cut := tmp_path / "cut.bin", 0)
    cut.write_bytes(cut.read_bytes()[:120])
    for name in ("text.bin", "binary.vec", "cut.bin"):
        with pytest.raises(HypersarError, match="is not a fastText"):
            quick_fit(random_log(), emb="fasttext", settings={"emb.path": tmp_path / name})


def test_subwords_learn_which_words_share_items(library):
    embedder = built("fasttext", generate_tastes()[0])
    assert library in embedder.description
    names = ["jazz", "bebop", "thrash", "metal", "folk", "banjo", "saxophones"]
    values = KeywordFeatures.fit(embedder, names, 8).values
    likeness = dict(zip(names, values @ values[0] / np.linalg.norm(values, axis=1), strict=True))
    assert min(likeness["bebop"], likeness["saxophones"]) > max(
        likeness["thrash"], likeness["banjo"]
    )
    assert not embedder.embed(["zzqxv"]).any()


@pytest.mark.parametrize("pooling", ["mean", "cls"])
@pytest.mark.parametrize("layers", ["last", "all"])
def test_batched_pooling_equals_one_text_at_a_time(tmp_path, pooling, layers):
    write_bert(tmp_path, 0)
    texts = ["soft acid rock", "jazz", "hard rock"]
    tokeniser = transformers.AutoTokenizer.from_pretrained(tmp_path)
    model = transformers.AutoModel.from_pretrained(tmp_path)
    for text, got in zip(
        texts, built("hf", name=tmp_path, pooling=pooling, layers=layers).embed(texts), strict=True
    ):
        output = model(**tokeniser(text, return_tensors="pt"), output_hidden_states=True)
        states = output.last_hidden_state[0].detach().numpy()
        if layers == "all":
            hidden = np.stack([layer[0].detach() for layer in output.hidden_states])
            states = (hidden[0] + hidden.mean(0)) / 2
        np.testing.assert_allclose(
            got, states.mean(0) if pooling == "mean" else states[0], atol=1e-5
        )


def test_each_text_is_embedded_once(tmp_path, monkeypatch):
    write_bert(tmp_path, 0)
    asked, embed = [], hf.Encoder.embed
    monkeypatch.setattr(
        hf.Encoder, "embed", lambda self, texts: asked.extend(texts) or embed(self, texts)
    )
    first = built("hf", name=tmp_path).cached(["rock", "jazz"])
    second = built("hf", name=tmp_path).cached(["jazz", "acid", "rock"])
    assert sorted(asked) == ["acid", "jazz", "rock"]
    assert np.array_equal(first, second[[2, 0]])


def test_a_saved_model_reads_an_unseen_word_through_its_embedder(tmp_path):
    write_vec(tmp_path / "v.vec", 0)
    rows, catalogue = generate_tastes()
    rows = rows[rows["query"] != "bebop"]
    quick_fit(rows, emb="fasttext", epochs=6, settings={"emb.path": tmp_path / "v.vec"}).save(
        tmp_path / "m"
    )
    found = hypersar.load(tmp_path / "m").recommend(query="bebop")
    assert found.attrs["guessed_words"] == ["bebop"]
    assert (catalogue.set_index("item").loc[found["item"], "genre"] == "jazz").mean() >= 0.8

    shutil.move(tmp_path / "v.vec", tmp_path / "gone.vec")
    assert hypersar.load(tmp_path / "m").recommend(query="bebop").attrs["unknown_words"] == [
        "bebop"
    ]


@pytest.mark.parametrize("status", [None, 403, 503, 404])
def test_only_the_hubs_not_found_means_that_a_model_has_no_pooling(publish, monkeypatch, status):
    def answer(url, **options):
        if status is None:
            raise TimeoutError("The hub timed out.")
        response = SimpleNamespace(status_code=status, headers={}, request=None)
        raise HfHubHTTPError(f"{status}", response=response)

    write_bert(publish("some/model", "a"), 0)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", answer)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda name, file, **_: answer(file))
    if status == 404:
        assert built("hf", name="some/model").pooling == "mean"
    else:
        with pytest.raises(HypersarError, match="whether some/model has modules.json"):
            built("hf", name="some/model")


def test_a_fit_on_the_cpu_embeds_there_though_there_is_a_gpu(tmp_path, monkeypatch):
    write_bert(tmp_path, 0)
    moves, move = [], transformers.BertModel.to
    monkeypatch.setattr(
        transformers.BertModel, "to", lambda self, to: moves.append(to) or move(self, to)
    )
    monkeypatch.setenv("HYPERSAR_CACHE", str(tmp_path / "cache"))
    model = quick_fit(random_log(), emb="hf", device="cpu", settings={"emb.name": tmp_path})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert pickle.loads(pickle.dumps(model)).recommend(query="bebop").attrs["guessed_words"]
    assert moves == ["cpu", "cpu"]
    with pytest.raises(RuntimeError, match="nowhere"):
        built("hf", name=tmp_path).on("nowhere").embed(["jazz"])
