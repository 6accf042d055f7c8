import gzip
import importlib.util
import shutil

import numpy as np
import pytest
import torch
import transformers
from gensim.models.fasttext import FastText, save_facebook_model

import hypersar
from hypersar.data.demo import generate_tastes
from hypersar.data.log import Log
from hypersar.text.embedders import hf, subwords
from hypersar.text.embedders.fasttext import Pretrained
from hypersar.text.features import KeywordFeatures
from hypersar.util.errors import HypersarError
from tests.helpers import quick_fit, random_log

WORDS = ["rock", "jazz", "acid", "hard", "soft", "bebop"]


def write_vec(path, seed):
    vectors = np.random.default_rng(seed).normal(size=(len(WORDS), 8))
    vectors[-1] = vectors[1]
    lines = [
        f"{word} {' '.join(map(str, row))} \n" for word, row in zip(WORDS, vectors, strict=True)
    ]
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt") as file:
        file.writelines([f"{len(WORDS)} 8\n", *lines])
    return vectors


def write_bin(path, seed):
    model = FastText([WORDS] * 20, vector_size=8, bucket=500, min_count=1, seed=seed, workers=1)
    save_facebook_model(model, str(path))
    return model.wv


def write_bert(folder, seed):
    torch.manual_seed(seed)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    transformers.BertModel(
        transformers.BertConfig(vocab_size=len(tokens), **sizes)
    ).save_pretrained(folder)
    transformers.BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(folder)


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
        ).scorer.items

    first = items("a", 1)
    assert np.array_equal(first, items("b", 1))
    assert not np.allclose(first, items("c", 2), atol=1e-4)


@pytest.mark.parametrize("name", ["v.vec", "V.VEC", "v.vec.gz"])
def test_vec_files_give_their_vectors(tmp_path, name):
    vectors = write_vec(tmp_path / name, 0)
    got = Pretrained(str(tmp_path / name), None).embed(["jazz", "acid jazz", "absent"])
    np.testing.assert_allclose(got, [vectors[1], vectors[1:3].mean(0), np.zeros(8)], atol=1e-6)


def test_bin_files_give_their_vectors_for_new_words_too(tmp_path, library):
    vectors = write_bin(tmp_path / "v.bin", 0)
    got = Pretrained(str(tmp_path / "v.bin"), None).embed(["jazz", "jazzy"])
    np.testing.assert_allclose(got, [vectors["jazz"], vectors["jazzy"]], atol=1e-6)


def test_the_common_crawl_model_comes_from_the_hub(tmp_path, monkeypatch):
    write_bin(tmp_path / "model.bin", 0)
    files = {("facebook/fasttext-en-vectors", "model.bin"): tmp_path / "model.bin"}
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *wanted: files[wanted])
    assert (
        "facebook/fasttext-en-vectors"
        in quick_fit(random_log(), emb="fasttext-cc").about["vectors"]
    )


def test_the_wrong_kind_of_file_is_refused(tmp_path):
    write_vec(tmp_path / "text.bin", 0)
    write_bin(tmp_path / "binary.vec", 0)
    write_bin(cut := tmp_path / "cut.bin", 0)
    cut.write_bytes(cut.read_bytes()[:120])
    for name in ("text.bin", "binary.vec", "cut.bin"):
        with pytest.raises(HypersarError, match="is not a fastText"):
            quick_fit(random_log(), emb="fasttext", settings={"emb.path": tmp_path / name})


def test_subwords_learn_which_words_share_items(library):
    embedder = subwords.build(None, Log.from_frame(generate_tastes()[0]), seed=0)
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
        texts, hf.Encoder(str(tmp_path), pooling, layers).embed(texts), strict=True
    ):
        output = model(**tokeniser(text, return_tensors="pt"), output_hidden_states=True)
        states = output.last_hidden_state[0].detach().numpy()
        if layers == "all":
            hidden = np.stack([layer[0].detach() for layer in output.hidden_states])
            states = (hidden[0] + hidden.mean(0)) / 2
        np.testing.assert_allclose(
            got, states.mean(0) if pooling == "mean" else states[0], atol=1e-5
        )


def test_a_word_that_the_encoder_has_is_no_typo(tmp_path):
    write_bert(tmp_path, 0)
    rows = random_log().replace({"query": {"jazz": "jazzy", "acid jazz": "acid"}})
    model = quick_fit(rows, emb="hf", settings={"emb.name": tmp_path})
    real, mistyped = (model.recommend("u1", word).attrs for word in ("jazz", "jazy"))
    assert (real["corrections"], real["guessed_words"]) == ({}, ["jazz"])
    assert mistyped["corrections"] == {"jazy": "jazzy"}


def test_each_text_is_embedded_once(tmp_path, monkeypatch):
    write_bert(tmp_path, 0)
    asked, embed = [], hf.Encoder.embed
    monkeypatch.setattr(
        hf.Encoder, "embed", lambda self, texts: asked.extend(texts) or embed(self, texts)
    )
    first = hf.Encoder(str(tmp_path), "mean", "all").cached(["rock", "jazz"])
    second = hf.Encoder(str(tmp_path), "mean", "all").cached(["jazz", "acid", "rock"])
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
