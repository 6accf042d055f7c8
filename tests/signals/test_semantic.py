"""Search by meaning, with an encoder whose meanings are planted, and with MiniLM."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.api.model import Model
from hypersar.ranking.pipeline import run_one
from hypersar.ranking.request import Request
from hypersar.signals.semantic import MEANING
from hypersar.text.embedders import Embedder
from hypersar.text.embedders.weights import Weights
from hypersar.text.tokenise import words
from tests.helpers import SHARED, found, frame, needs_data, quick_fit

# Titles have only the first three words of each.
TOPICS = [
    ["sofa", "settee", "divan", "couch"],
    ["kettle", "urn", "samovar", "boiler"],
    ["lamp", "lantern", "torch", "light"],
    ["rug", "carpet", "runner", "mat"],
]
TOPIC_OF = {word: number for number, topic in enumerate(TOPICS) for word in topic}
ITEMS = pd.DataFrame(
    {"item": f"{word}-{n}", "title": f"{word} q{word}{'abcdefgh'[n]}"}
    for topic in TOPICS
    for word in topic[:3]
    for n in range(8)
)


class Planted(Embedder):
    """Words of one topic are near each other, and all texts lean one way."""

    tag, description, reads_sentences = "planted", "planted topics", True
    asked: list[list[str]] = []

    @classmethod
    def build(cls, settings, log, seed):
        return cls()

    @classmethod
    def restore(cls, state):
        return cls()

    def embed(self, texts):
        self.asked.append(texts)
        vectors = np.zeros((len(texts), 48), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            vector += 0.3 + np.random.default_rng(zlib.crc32(text.encode())).normal(0, 0.1, 48)
            vector[[TOPIC_OF[word] for word in words(text) if word in TOPIC_OF]] += 2
        return vectors


def topics(answer):
    return {TOPIC_OF[item.partition("-")[0]] for item in found(answer)}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("semantic")
    hypersar.fit(None, items=ITEMS, emb=Planted).save(folder)
    return hypersar.load(folder)


def test_the_feature_is_the_cosine_standardised_over_the_catalogue(alone):
    vectors = Planted().embed(["couch", *alone.ranker.catalogue.titles])
    cosines = vectors[1:] @ vectors[0] / np.linalg.norm(vectors[1:], axis=1)
    hits = run_one(alone.ranker, Request(query="couch")).candidates.hits
    wanted = ((cosines - cosines.mean()) / cosines.std()).clip(0)
    np.testing.assert_allclose(hits[MEANING].at(np.arange(len(ITEMS))[None])[0], wanted, atol=0.02)


def test_a_query_a_history_and_an_item_find_what_shares_no_word_with_them(alone):
    answer = alone.recommend(query="couch", k=30)
    assert (topics(answer[:24]), answer.attrs["matches"]) == ({0}, 24)
    assert (answer.attrs["source"], answer.attrs["guessed_words"]) == ("query", ["couch"])
    assert topics(alone.recommend(history=["urn-1"], k=23)) == {1}
    assert topics(alone.similar("torch-2", k=23)) == {2}


@pytest.mark.parametrize("typed", ["xqzvbnm", "washing machine"])
def test_what_has_no_answer_has_no_match(alone, typed):
    assert alone.recommend(query=typed).attrs["matches"] == 0


def test_a_batch_is_encoded_in_one_pass_and_answered_as_each_alone(alone):
    queries = ["boiler", "a light", "mat not runner", "a light"]
    Planted.asked.clear()
    batch = alone.recommend_many(pd.DataFrame({"query": queries}))
    assert Planted.asked == [["a light", "boiler", "mat"]]
    each = pd.concat(alone.recommend(query=query) for query in queries)
    assert (found(batch), list(batch["score"])) == (found(each), list(each["score"]))


def test_an_update_encodes_only_the_text_that_changed(alone):
    changes = pd.DataFrame(
        {
            "item": ["rug-0", "rug-1", "new", "bare"],
            "title": ["divan bed", None, "big samovar", None],
            "price": [1, 2, 3, 4],
        }
    )
    Planted.asked.clear()
    newer = alone.update(items=changes, remove=["sofa-0"])
    assert sorted(sum(Planted.asked, [])) == ["big samovar", "divan bed"]
    couches = found(newer.recommend(query="couch", k=24))
    assert ("rug-0" in couches, "sofa-0" in couches) == (True, False)
    assert "new" in found(newer.recommend(query="boiler", k=25))
    assert "rug-0" not in found(alone.recommend(query="couch", k=24))


def test_text_that_first_comes_with_an_update_is_encoded(tmp_path):
    log = frame((f"u{n % 5}", item, "") for n, item in enumerate(ITEMS["item"][::2]))
    quick_fit(log, emb=Planted).save(tmp_path)
    assert topics(hypersar.load(tmp_path).update(items=ITEMS).recommend(query="couch")) == {0}


@pytest.mark.parametrize(
    ("reads_sentences", "settings", "is_on"),
    [
        (True, {}, True),
        (True, {"emb.semantic": False}, False),
        (True, {"model": "counts"}, False),
        (False, {}, False),
        (False, {"signals": ["text", "semantic"]}, True),
        (False, {"emb.semantic": True}, True),
    ],
)
def test_a_sentence_encoder_turns_it_on_and_any_other_can_be_given_it(
    monkeypatch, reads_sentences, settings, is_on
):
    monkeypatch.setattr(Planted, "reads_sentences", reads_sentences)
    model = hypersar.fit(None, items=ITEMS, emb=Planted, settings=settings)
    assert (topics(model.recommend(query="couch")) == {0}) == is_on


def test_the_logs_own_fasttext_learns_meanings_from_the_items_text():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(TOPICS[n % 4], 3)) for n in range(2000)]
    items = pd.DataFrame({"item": [f"{t.split()[0]}-{n}" for n, t in enumerate(texts)]})
    model = hypersar.fit(None, items=items.assign(title=texts), settings={"emb.semantic": True})
    without = [item for item, text in zip(items["item"], texts, strict=True) if "couch" not in text]
    assert topics(model.recommend(query="couch", allow=without, k=50)) == {0}


@pytest.mark.usefixtures("_brief_reranker")
def test_with_a_log_it_places_new_items_and_the_reranker_reads_it():
    rng, known = np.random.default_rng(0), ITEMS[ITEMS.index % 24 < 16]
    rows = [
        (f"u{user}", item, rng.choice(["", item.partition("-")[0]]))
        for user in range(600)
        for item in rng.choice(known["item"][known.index // 24 == user % 4], 8, replace=False)
    ]
    small = {"model.dim": 16, "train.max_epochs": 4}
    model = quick_fit(frame(rows), items=ITEMS, emb=Planted, epochs=None, settings=small)
    assert MEANING.name in model.ranker.rerankers["search"].names
    assert "meaning of history" in model.ranker.rerankers["rec"].names
    assert topics(model.recommend(query="couch")) == {0}
    assert topics(Model(model.ranker.alone()).similar("samovar-0", k=20)) == {1}


def test_a_search_goes_on_by_words_if_the_encoder_is_gone(alone, warned):
    class Gone(Planted):
        def embed(self, texts):
            raise hypersar.HypersarError("It has moved.")

    model = Model(replace(alone.ranker, reader=replace(alone.ranker.reader, encoder=Gone())))
    assert found(model.recommend(query="sofa"))[0].startswith("sofa")
    assert "It has moved." in warned[0]


@needs_data("bestbuy")
def test_minilm_knows_a_couch_and_finds_no_washing_machine_among_games():
    if error := Weights("sentence-transformers/all-MiniLM-L6-v2", False).hub_error("config.json"):
        pytest.skip(f"needs the model hub: {error}")
    games = pd.read_parquet(SHARED / "bestbuy" / "items.parquet")
    titles = ["Leather Sofa", "Counter Depth Refrigerator", "Christmas Decorations", "Grey Paint"]
    more = pd.DataFrame({"item": titles, "title": titles})
    model = hypersar.fit(None, items=games, emb="minilm")
    for typed in ("washing machine", "xqzvbnm", "asdf qwerty"):
        assert model.recommend(query=typed).attrs["matches"] == 0, typed
    model = model.update(items=more)
    for typed, title in {"couch": 0, "xmas decorations": 2, "gray": 3}.items():
        answer = model.recommend(query=typed)
        assert (answer["title"][0], answer.attrs["matches"] > 0) == (titles[title], True)
