import html
import unicodedata

import pandas as pd
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

import hypersar
from hypersar.text.analyser import Analyser
from hypersar.text.languages import LANGUAGES, language_code
from hypersar.text.markup import visible
from hypersar.text.synonyms import read_synonyms
from hypersar.text.terms import fold, terms
from tests.helpers import found


def test_every_language_of_snowball_has_its_code():
    for name in set(Stemmer.algorithms()) - {"porter", "dutch_porter"}:
        assert LANGUAGES[language_code(name)] == name
        assert Stemmer.Stemmer(language_code(name))


@pytest.mark.parametrize(
    ("language", "title", "typed"),
    [
        ("de", "Alte Häuser", "haus"),
        ("fr", "Table élevée", "élevés"),
        ("fr", "Table élevée", "elevee"),
        ("es", "Canciones de cuna", "canción"),
        ("fi", "Talossa", "taloon"),
        ("tr", "Kitaplar", "kitabı"),
        ("ru", "Красная книга", "книгами"),
        ("en", "Красная книга", "книгами"),
        ("en", "Résumé paper", "resumes"),
    ],
)
def test_a_word_finds_its_other_forms(tmp_path, language, title, typed):
    items = pd.DataFrame({"item": [*"abc"], "title": ["Other", title, "Third"]})
    settings = {"text.language": language, "text.correct_spelling": False}
    hypersar.fit(None, items=items, settings=settings).save(tmp_path)
    model = hypersar.load(tmp_path)
    assert model.ranker.index.having_all(terms(typed)).tolist() == [model.items.number("b")]
    assert found(model.recommend(query=typed))[0] == "b"


def test_a_language_with_no_stemmer_is_refused_with_those_that_have_one():
    with pytest.raises(hypersar.HypersarError, match="no stemmer for text.language=xx.* de, "):
        hypersar.fit(None, items=pd.DataFrame({"item": ["a"]}), settings={"text.language": "xx"})


@given(st.text())
def test_unicode_form_does_not_matter_and_folding_twice_adds_nothing(text):
    found = terms(text)
    assert found == terms(unicodedata.normalize("NFD", text))
    assert [fold(fold(term)) for term in found] == list(map(fold, found))
    assert len(Analyser().stems(text)) == len(found)


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])))
def test_escaped_text_is_seen_as_it_was(text):
    assert visible(f"<p class='x'>{html.escape(text)}</p>") == " ".join(text.split())


@pytest.mark.parametrize("text", ["<b>a<![if x]>", "<b>a<![", "<b>a<!--", "a < b <i>"])
def test_broken_html_keeps_its_text(text):
    assert visible(text).startswith("a")


@pytest.mark.parametrize(
    ("query", "items"),
    [
        ("couch", {"sofa", "couch"}),
        ("settees", {"sofa", "couch"}),
        ("coffee maker", {"maker", "percolator"}),
        ("percolator", {"maker", "percolator"}),
        ("xmas", {"tree"}),
        ("x mas tree", {"tree"}),
        ("christmas", {"tree"}),
    ],
)
def test_synonyms_follow_solr(tmp_path, query, items):
    rules = "# Seats\ncouch, sofa\n\ncouch, sofa, Settee\ncoffee maker,percolator\n"
    (tmp_path / "s.txt").write_text(rules + "xmas, x mas => christmas\n")
    titles = {
        "sofa": "Leather Sofas",
        "couch": "Old Couch",
        "maker": "Drip Coffee Maker",
        "percolator": "Steel Percolator",
        "ice": "Ice Maker for Coffee",
        "tree": "Christmas Tree",
        "card": "Xmas Card",
    }
    catalogue = pd.DataFrame({"item": titles.keys(), "title": titles.values()})
    model = hypersar.fit(None, items=catalogue[2:], settings={"text.synonyms": tmp_path / "s.txt"})
    model.save(tmp_path / "model")
    (tmp_path / "s.txt").unlink()
    model = hypersar.load(tmp_path / "model").update(items=catalogue[:2])
    answer = model.recommend(query=query)
    assert set(found(answer)[: len(items)]) == items
    assert (answer.attrs["corrections"], answer.attrs["unknown_words"]) == ({}, [])
    having = model.ranker.index.having_all(model.ranker.reader.read(query).terms)
    assert set(model.items.names[having]) == items
    assert not {"card", "tree"} & set(found(model.recommend(query=f"{query} -xmas")))


@pytest.mark.parametrize(
    "text",
    ["\ufeffCOUCH,sofa,\r\n", "Synonyms\n\ncouch;sofa", '"couch"\t"sofa"\n', "couch => sofa"],
)
def test_a_synonyms_file_as_people_save_it(tmp_path, text):
    (tmp_path / "s.txt").write_text(text, encoding="utf-8")
    analyser = Analyser(rules=read_synonyms(tmp_path / "s.txt"))
    assert set(analyser.query_terms(["couch"])) < set(analyser.item_terms(["sofa"]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a, b\nc => d => e", "Line 2 .* needs one =>"),
        (b"a =>", "words on each side"),
        (b"couch sofa\n", "Part them with commas"),
        ("a, b".encode("utf-16"), "as UTF-8"),
        (None, "No such file"),
    ],
)
def test_a_bad_synonyms_file_names_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "s.txt").write_bytes(content)
    with pytest.raises(hypersar.HypersarError, match=cause):
        read_synonyms(tmp_path / "s.txt")
