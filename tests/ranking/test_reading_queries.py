"""Scripts, sizes, codes, slips and exclusions: what is typed, and what it must find."""

import numpy as np
import pandas as pd
import pytest

import hypersar
from hypersar.ranking.completion import Completer
from tests.helpers import SHARED, found, frame, needs_data, quick_fit

TITLES = {
    "small": "Flasche 0,5 l",
    "large": "Flasche 75 l",
    "bottle": "Flasche 0,75 l",
    "half": "Bolt ½ in",
    "four": "Bolt 4 in 1",
    "quarter": "Bolt ¼ in",
    "carafe": "Carafe d'eau",
    "oil": "Öl",
    "book": "Красная книга",
    "arabic": "أَقْلَام مُلَوَّنَة",
    "camera": "デジタルカメラ",
    "rice": "ข้าวหอมมะลิ",
    "anagram": "มะหอลิข้าวม",
    "korean": "무선청소기",
    "dewalt": "DeWalt Cordless Drill",
    "ryobi": "Ryobi Drill",
    "bosch": "Bosch Hammer Drill",
    "red": "Mug Red",
    "dark": "Dark Red Mug",
    "blue": "Blue Mug",
    "sign": "Do Not Disturb Sign",
    "minus": "Lamp -Amber",
    "AB-77210-X": "Plain Thing",
    "soup": "Soup",
    "coffee": "Strong Coffee",
    "tag": "The <em> Handbook",
    "entity": "Salt &amp; P&eacute;pper",
    "vitamin": "Vitamin D",
    "apron": "Childrens Apron Spaceboy",
    "kids": "Kids Rain Mac",
    "weights": "Barbell 125 kg",
    "short": "Jeans 30/32",
    "long": "Jeans 32/34",
    "litre": "Milch 1.000 ml",
    "sip": "Milch 100 ml",
    "spider": "Spider Man Mask",
}


@pytest.fixture(scope="module")
def shop():
    items = pd.DataFrame({"item": TITLES.keys(), "title": TITLES.values()}).set_index("item")
    items.loc["soup", "description"] = "<p><strong>Rich</strong> cr&egrave;me</p>"
    items.loc["bosch", "description"] = "Takes DeWalt bits."
    items["barcode"] = 5901234123400 + np.arange(len(items))
    items.loc["blue", "barcode"] = 5901234123457
    items.loc["ryobi", "part"] = "R18-PD/30"
    items.loc["soup", "part"] = "12.5 kg"
    return hypersar.fit(None, items=items.reset_index())


@pytest.mark.parametrize(
    ("typed", "item"),
    [
        ("5901234123457", "blue"),
        ("0 5901234 123457", "blue"),
        ('"５９０１２３４１２３４５７" -drill', "blue"),
        ("125 kg", "weights"),
        ("jeans 34", "long"),
        ("1000 ml", "litre"),
        ("१००० ml", "litre"),
        ("salt&pepper", "entity"),
        ("soup \ud83d", "soup"),
        ("AB77210X", "AB-77210-X"),
        ("r18pd30", "ryobi"),
        ("0.75l", "bottle"),
        ("1/4", "quarter"),
        ("bolt 1/2", "half"),
        ("crème", "soup"),
        ("salt and pepper", "entity"),
        ("em", "tag"),
        ("eau", "carafe"),
        ("oel", "oil"),
        ("красную книгу", "book"),
        ("اقلام ملونة", "arabic"),
        ("かめら", "camera"),
        ("หอมมะลิ", "rice"),
        ("청소기", "korean"),
        ("kids apron", "apron"),
        ("do not disturb", "sign"),
        ("do not dist", "sign"),
        ("lamp -amber", "minus"),
    ],
)
def test_what_is_typed_finds_its_item_as_a_match(shop, typed, item):
    answer = shop.recommend(query=typed)
    assert (answer["item"][0], answer.attrs["matches"] > 0) == (item, True)


@pytest.mark.parametrize("typed", ["flasche 0.75l", "5901234123457"])
def test_words_that_found_an_item_are_not_called_unknown(shop, typed):
    assert shop.recommend(query=typed).attrs["unknown_words"] == []


def test_a_tag_is_no_word(shop):
    answer = shop.recommend(query="strong")
    assert (answer["item"][0], answer.attrs["matches"]) == ("coffee", 1)


@pytest.mark.parametrize(
    ("typed", "first", "gone"),
    [
        ("drill -dewalt", "ryobi", {"dewalt", "bosch"}),
        ("mug not red", "blue", {"red", "dark"}),
        ("mug -red", "blue", {"red", "dark"}),
        ('red mug -"dark red"', "red", {"dark"}),
        ("red mug -“dark red”", "red", {"dark"}),
        ("mask -spiderman", None, {"spider"}),
        ("-mugs -drill", None, {"red", "dark", "blue", "dewalt", "ryobi", "bosch"}),
        ("mug -makita", None, set()),
        ("why is this mug not red?", None, set()),
        ("bolt -4", None, set()),
    ],
)
def test_a_minus_sign_or_not_rules_a_word_out(shop, typed, first, gone):
    answer = shop.recommend(query=typed, k=99)
    assert set(TITLES) - set(found(answer)) == gone
    assert first in (None, answer["item"][0])
    assert found(shop.recommend_many(pd.DataFrame({"query": [typed]}), k=99)) == found(answer)


def test_what_was_ruled_out_is_told(shop):
    assert shop.recommend(query="drill -DeWalt").attrs["excluded_words"] == ["DeWalt"]


@pytest.mark.parametrize("typed", ["vitamin c", "blue rug", "flasche 0,7 l", "soap"])
def test_another_size_or_an_ordinary_word_is_no_slip(shop, typed):
    assert shop.recommend(query=typed).attrs["corrections"] == {}


def test_of_two_names_as_near_the_popular_one_is_meant():
    items = pd.DataFrame({"item": ["a", "b"], "title": ["Marla Jones", "Marta Jones"]})
    for popular in "ab":
        model = quick_fit(frame((f"u{n}", popular, "") for n in range(9)), items=items)
        assert model.recommend(query="marka jones")["item"][0] == popular


@pytest.fixture(scope="module")
def lastfm():
    root = SHARED / "lastfm"
    read = {"sep": "\t", "encoding": "latin-1", "dtype": str, "quoting": 3}
    tagged, tags = (pd.read_csv(root / n, **read) for n in ("user_taggedartists.dat", "tags.dat"))
    log = pd.concat([tagged.merge(tags), pd.read_csv(root / "user_artists.dat", **read)])
    items = pd.read_csv(root / "artists.dat", **read | {"encoding": "utf-8"})
    return quick_fit(
        log[["userID", "artistID", "tagValue"]].set_axis(["user", "item", "query"], axis=1),
        items=items[["id", "name"]].set_axis(["item", "title"], axis=1),
        recipe="fast",
        epochs=1,
    )


@needs_data("lastfm")
@pytest.mark.parametrize(
    ("user", "typed", "title"),
    [
        (None, "megadeath", "Megadeth"),
        (None, "eminen", "Eminem"),
        (None, "perl jam", "Pearl Jam"),
        (None, "bob dlan", "Bob Dylan"),
        ("2", "micheal jackson", "Michael Jackson"),
        ("2", "tailor swift", "Taylor Swift"),
        ("5", "joplin", "Janis Joplin"),
    ],
)
def test_a_famous_name_comes_first_as_a_match(lastfm, user, typed, title):
    answer = lastfm.recommend(user, typed, k=1)
    assert (answer["title"][0], answer.attrs["matches"]) == (title, 1)


@needs_data("lastfm")
def test_a_slip_that_the_log_has_too_is_corrected_and_a_rare_tag_is_not(lastfm):
    for slip, word in (("clasical", "classical"), ("psychadelic", "psychedelic")):
        assert lastfm.ranker.reader.speller.searched_by(slip)
        assert found(lastfm.recommend(query=slip, k=20)) == found(
            lastfm.recommend(query=word, k=20)
        )
    for tag in ("kpop", "jpop", "shoegaze", "darkwave"):
        assert lastfm.recommend(query=tag).attrs["corrections"] == {}


@needs_data("lastfm")
def test_completion_offers_the_famous_one(lastfm):
    complete, titles = Completer.of_items(lastfm.ranker), lastfm.ranker.catalogue.titles
    famous = {"radio": "Radiohead", "cold": "Coldplay", "metall": "Metallica"}
    for typed, title in (famous | {"the be": "The Beatles", "perl jam": "Pearl Jam"}).items():
        assert title in titles[complete(typed)][:2]


@needs_data("online-retail")
def test_most_of_a_query_is_a_match_and_synonyms_find_the_shops_own_words(tmp_path):
    (tmp_path / "s.txt").write_text("xmas, christmas\ngray, grey\n")
    items = pd.read_parquet(SHARED / "online-retail" / "items.parquet")
    assert hypersar.fit(None, items=items).recommend(query="kids apron").attrs["matches"] > 0
    model = hypersar.fit(None, items=items, settings={"text.synonyms": tmp_path / "s.txt"})
    for typed, wanted in (("xmas decorations", "(?=.*CHRISTMAS).*DECOR"), ("gray", ".*GREY")):
        answer = model.recommend(query=typed, k=5)
        assert (answer["title"].str.match(wanted).sum(), answer.attrs["matches"]) == (5, 5)


@needs_data("xquad-th")
@pytest.mark.parametrize(
    ("name", "language", "least"), [("xquad-th", "en", 0.85), ("xquad-ru", "ru", 0.85)]
)
def test_a_long_question_finds_its_paragraph_as_a_match(name, language, least):
    log, items = (pd.read_parquet(SHARED / name / f"{part}.parquet") for part in ("log", "items"))
    model, log = hypersar.fit(None, items=items, settings={"text.language": language}), log[::4]
    first = model.recommend_many(log[["query"]], k=1)
    is_right = first["item"].to_numpy() == log["item"].to_numpy()
    assert is_right.mean() > least
    assert first["matches"][is_right].mean() >= 0.95
