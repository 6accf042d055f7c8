"""Attributes as shops export them: amounts, flags, partial dates, escapes and markup."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hypersar
from hypersar import HypersarError
from hypersar.data.readers.numbers import parse_number, parse_numbers
from hypersar.rules.conditions import parse_where
from hypersar.server.attributes import describe_attributes
from tests.helpers import found, listed_items

IDS = "abcdefgh"


def shop(settings=None, **columns):
    size = len(next(iter(columns.values())))
    items = pd.DataFrame({"item": list(IDS[:size]), "title": "Lamp", **columns})
    return hypersar.fit(None, items=items, settings=settings or {}, verbose=False)


def cells(model, name="x"):
    return [own.get(name) for _, own in sorted(listed_items(model).items())]


def passing(model, condition):
    return "".join(sorted(found(model.recommend(where={"x": condition}))))


def order(model, sort="x"):
    return "".join(found(model.recommend(sort=sort)))


def matching(model, query):
    return "".join(sorted(found(model.recommend(query=query, matches_only=True))))


@pytest.mark.parametrize(
    ("spelt", "numbers"),
    [
        (["1099 USD", "24 USD", "85 USD", "9.50 USD"], [1099, 24, 85, 9.5]),
        (["$1,099.00", "$24", "-$85", "$5.00"], [1099, 24, -85, 5]),
        (["$1,099", "$24", "USD 85", "$5 USD"], [1099, 24, 85, 5]),
        (["R$ 1.099,00", "R$ 24", "R$85", "R$ 9,50"], [1099, 24, 85, 9.5]),
        (["1.099\u00a0€", "24,- €", "85 EUR", "Free"], [1099, 24, 85, 0]),
        (["1 099,5 zł", "24 zł", "85 PLN", "9"], [1099.5, 24, 85, 9]),
        (["₹1,29,999", "Rs. 240", "₹85", "₹9"], [129999, 240, 85, 9]),
        (["S$1,099.00", "S$24", "S$85", "S$9"], [1099, 24, 85, 9]),
        (["10 kgs", "2KG", "85 kilograms", "9.5 kg"], [10, 2, 85, 9.5]),
        (["10%", "2 %", "100%", "9.5%"], [10, 2, 100, 9.5]),
        (["+5", "\N{MINUS SIGN}3", "'-2", "'+10"], [5, -3, -2, 10]),
        (["１０９９", "２４", "#DIV/0!", "９．５"], [1099, 24, None, 9.5]),
        (["1099", "24", "on request", "9.50"], [1099, 24, None, 9.5]),
        (["£1099", "£24", "see in store", "£9.50"], [1099, 24, None, 9.5]),
    ],
)
def test_amounts_in_one_unit_are_numbers(spelt, numbers):
    model = shop(x=spelt)
    assert cells(model) == numbers
    valued = {item: n for item, n in zip(IDS, numbers, strict=False) if n is not None}
    assert order(model)[: len(valued)] == "".join(sorted(valued, key=valued.get))
    assert passing(model, {"max": 24}) == "".join(item for item in valued if valued[item] <= 24)


@pytest.mark.parametrize(
    "spelt",
    [
        ["+4930123456", "+14155550100"],
        ["+49 30 123456", "+1 415 555 010"],
        ["007", "12"],
        ["4K", "8K"],
        ["4G", "5G"],
        ["2XL", "3XL"],
        ["34A", "36B"],
        ["30", "32", "32L"],
        ["PEN101", "PEN102"],
        ["8", "10", "12", "14", "16", "XL"],
        ["500 ml", "250 ml", "100 ml", "Travel size"],
        ["T", "F", "M"],
        ["F", "F"],
        ["NO", "NA"],
        ["ja", "no"],
        ["'80s", "'90"],
        ["{not a list}", '{"a": 1}'],
    ],
)
def test_codes_stay_as_they_are_spelt(spelt):
    model = shop(x=spelt)
    assert cells(model) == spelt
    assert passing(model, spelt[-1])[-1] == IDS[len(spelt) - 1]


@pytest.mark.parametrize("spelt", [["9 USD", "10 EUR", "3 USD"], ["2 kg", "500 g", "1 kg"]])
def test_mixed_units_are_refused_for_a_sort_or_a_range(spelt, warned):
    model = shop(x=spelt)
    assert "mixes units" in warned[0]
    assert passing(model, spelt[1]) == "b"
    for request in ({"sort": "x"}, {"where": {"x": {"max": 5}}}, {"where": {"x": 2}}):
        with pytest.raises(HypersarError, match=f"different units.*'{spelt[1]}'"):
            model.recommend(**request)


@pytest.mark.parametrize(
    "spelt",
    [
        ["10", "9", "100", "XL"],
        ["12 Stück", "6 Stück", "100 Stück"],
        ["10|11", "9", "100"],
        ["EU 42", "EU 9", "EU 100"],
    ],
)
def test_text_that_is_mostly_numbers_sorts_as_numbers(spelt):
    model = shop(x=spelt)
    assert order(model) == "bacd"[: len(spelt)]
    assert passing(model, {"max": 50}) == "ab"


def test_prices_among_many_words_still_sort_as_prices():
    assert order(shop(x=["$10", "$9", "sold out", "soon", "gone"]))[:2] == "ba"


def test_seasons_are_not_months():
    assert order(shop(x=["2011-12", "2010-11", "1998-99"])) == "cba"


def test_a_measure_is_filtered_and_searched_with_its_unit(tmp_path):
    shop(x=["500 ml", "250ml", "1000 mL"]).save(tmp_path)
    model = hypersar.load(tmp_path)
    for condition in ("500 ml", "500ML", 500, "500", {"min": "300 ml", "max": 600}):
        assert passing(model, condition) == "a"
    assert passing(model, parse_where(["x>250 ml", "x<1000ml", "x<2000 ml"])["x"]) == "a"
    assert found(model.recommend(query="lamp 250 ml"))[0] == "b"
    assert describe_attributes(model.ranker.columns)[0]["unit"] == "ml"
    with pytest.raises(HypersarError, match="is in ml.*250 ml"):
        passing(model, "500 g")


@pytest.mark.parametrize("kind", ["items", "catalogue"])
def test_a_later_file_keeps_the_unit(tmp_path, kind):
    shop(x=["9.50 USD", "24 USD", "3 USD", "4 USD"]).save(tmp_path / "model")
    model, path = hypersar.load(tmp_path / "model"), tmp_path / "later.csv"
    path.write_text("item,x\na,12 USD\nb,on request\nc,$7\nd,8\n")
    model = model.update(**{kind: path})
    assert cells(model) == [12, None, 7, 8]
    path.write_text("item,x\na,12\nb,12 EUR\n")
    with pytest.raises(HypersarError, match="'12 EUR'.*line 3.*a number in USD"):
        model.update(**{kind: path})


def test_a_number_of_two_readings_is_refused_where_the_files_show_both_marks():
    with pytest.raises(HypersarError, match="'1.500'.*ambiguous"):
        shop(price=["9.50 USD"], cost=["3,75"], x=["1.500"])
    model = shop(price=["9.50 USD"], cost=["3.75"], x=["4"])
    with pytest.raises(HypersarError, match="'1.500'.*ambiguous"):
        model.update(items=pd.DataFrame({"item": ["a"], "cost": "3,75", "x": "1.500"}))


@given(st.text("0123456789.,", min_size=1, max_size=9).filter(lambda text: text[-1].isdigit()))
def test_a_condition_reads_a_number_as_a_file_does(text):
    in_a_file = parse_numbers(pd.Series([text], dtype=str))[0]
    assert parse_number(text) == (None if np.isnan(in_a_file) else pytest.approx(in_a_file))


@pytest.mark.parametrize("words", ["t f", "yes no", "Y N", "TRUE False", "WAHR FALSCH", "1 0"])
def test_flags_are_booleans(words):
    yes, no = words.split()
    model = shop(x=[yes, no, "", yes])
    assert cells(model) == [True, False, None, True]
    assert [passing(model, one) for one in (True, "yes", yes, False, no)] == ["ad"] * 3 + ["b"] * 2
    assert passing(model.update(items=pd.DataFrame({"item": ["a"], "x": no})), True) == "d"


def test_a_flag_that_is_held_as_text_is_still_filtered():
    model = shop(x=["f", "f"]).update(items=pd.DataFrame({"item": ["a"], "x": "t"}))
    assert (passing(model, True), passing(model, False)) == ("a", "b")


def test_postgres_arrays_are_lists():
    model = shop(x=["{a,b}", r'{"b c","say \"d\", e",NULL}', "{}", "{a}"])
    assert cells(model) == [["a", "b"], ["b c", 'say "d", e'], None, ["a"]]
    assert passing(model, "a") == "ad"


@pytest.mark.parametrize("negated", [False, True])
@pytest.mark.parametrize(
    ("spelt", "condition"),
    [
        (["red", "blue"], True),
        (["red", "blue"], ["red", False]),
        (["red", "blue"], 5),
        (["red", "blue"], date(2024, 1, 31)),
        (["red", "blue"], "2024-01-31"),
        (["red", "blue"], {"min": 5}),
        (["T", "F", "M"], True),
        (["01/02/2024", "03/01/2024"], date(2024, 2, 1)),
        (["01/02/2024", "03/01/2024"], "2024-02-01"),
        (["01/02/2024", "03/01/2024"], {"min": "2024-02-01"}),
        (["2024-01-31", "2024-02-01"], "31/01/2024"),
        (["2024-01-31", "2024-02-01"], 5),
        (["2024-01-31", "2024-02-01"], True),
        (["1", "7"], True),
        (["1", "7"], {"min": True}),
        (["1", "7"], "many"),
        (["1", "7"], "7 kg"),
        (["1", "7"], date(2024, 1, 31)),
        (["True", "False"], {"min": 1}),
    ],
)
def test_a_condition_that_cannot_match_is_refused_with_some_values(spelt, condition, negated):
    model, where = shop(x=spelt), {"x": {"not": condition} if negated else condition}
    for request in ({"where": where}, {"boost": [{"where": where, "by": 2}]}):
        with pytest.raises(HypersarError, match=f"Its values include.*{spelt[1]}"):
            model.recommend(**request)


def test_a_value_that_could_match_and_does_not_is_no_error():
    assert passing(shop(x=["10", "S", "XL"]), ["M", 12]) == ""


@pytest.mark.parametrize(
    "spelt",
    [
        ["2001-07", "1999", "2001-06-30", "2003-02-01", "TBA"],
        ["07/2001", 1999, "30/06/2001", "01/02/2003", "TBA"],
        ["July 2001", "1999", "30 June 2001", "2003", "TBA"],
        ["2001-07-00", "1999-00-00", "2001-06-30", "2003", "TBA"],
    ],
)
def test_years_and_months_among_dates_are_dates(spelt):
    model = shop(x=spelt)
    assert (order(model), order(model, "-x")) == ("bcade", "dacbe")
    for condition, wanted in (
        ({"min": "1999-01-01", "max": "2001-12-31"}, "abc"),
        ({"min": "2001-07"}, "ad"),
        ({"max": 2001}, "abc"),
        ("2001", "ac"),
        (1999, "b"),
        ("TBA", "e"),
        (parse_where(["x>1999", "x<2003"])["x"], "ac"),
        (parse_where(["x>2001-06"])["x"], "ad"),
    ):
        assert passing(model, condition) == wanted


def test_an_exporters_escapes_are_undone(tmp_path):
    (path := tmp_path / "items.csv").write_text(
        "item,title,description,stock,isbn,x\n"
        'a,Coat,Warm\\nwaterproof,\'-2,="9780441100007","Books\\, maps, Gifts"\n'
        'b,Atlas,See C:\\network,5,"=""""","H&amp;M; Books"\n'
        'c,Guide,Thin,7,="0441100007",Gifts\n'
    )
    model = hypersar.fit(None, items=path, settings={"data.lists": ["x"]}, verbose=False)
    assert cells(model, "stock") == [-2, 5, 7]
    assert cells(model, "isbn") == ["9780441100007", None, "0441100007"]
    assert [matching(model, one) for one in ("waterproof", "9780441100007", "network")] == [*"aab"]
    facets = model.recommend(facets="x").attrs["facets"]["x"]
    assert facets == {"Books, maps": 1, "Gifts": 2, "H&M": 1, "Books": 1}


@pytest.mark.parametrize("column", ["Body (HTML)", "description", "title"])
@pytest.mark.parametrize(
    "markup",
    [
        '<p><span class="x|y">Soft</span> wool</p><a href="https://a.example/b">warm</a>',
        "&lt;strong&gt;Soft&lt;/strong&gt; wool&lt;br&gt;warm",
        "<p>&lt;span&gt;Soft&lt;/span&gt; wool&amp;nbsp;warm</p>",
        "<![CDATA[Soft wool<br>warm]]>",
        "<![CDATA[Soft wool warm]]>",
        "Soft <wool> warm, see https://a.example",
    ],
)
def test_markup_is_not_searched_and_no_text_is_lost(column, markup):
    model = shop({"text.correct_spelling": False}, **{column: [markup, "Plain"]})
    assert [matching(model, word) for word in ("soft", "wool", "warm")] == ["a"] * 3
    for word in ("span", "strong", "class", "href", "cdata", "nbsp", "br", "lt"):
        assert matching(model, word) == ""


def test_an_entity_does_not_make_another_value():
    model = shop(x=["H&amp;M", "H&M", "h&#38;m", "H&amp;amp;M", "Zara"])
    assert passing(model, "H&M") == passing(model, "H&amp;M") == "abcd"
    counts = model.recommend(facets="x").attrs["facets"]["x"]
    assert {name.upper(): count for name, count in counts.items()} == {"H&M": 4, "ZARA": 1}
    assert len(model.recommend(group_by="x")) == 2


def test_an_entity_does_not_make_another_keyphrase():
    model = shop(x=["H&amp;M", "H&amp;M", "H&M"])
    assert model.keyphrases_of("a") == model.keyphrases_of("c") == ["h&m"]


def test_markup_is_kept_on_request():
    model = shop({"text.html": False}, body=["<span>Soft</span>", "Plain"], x=["H&amp;M", "H&M"])
    assert matching(model, "span") == "a"
    assert passing(model, "H&M") == "b"


def test_a_patch_of_stock_alone_gives_no_warning(warned):
    model = shop(x=[1, 2])
    for titles in ({}, {"title": ""}):
        patched = model.update(items=pd.DataFrame({"item": ["a", "b"], "x": 0, **titles}))
        assert listed_items(patched)["a"] == {"title": "Lamp", "x": 0}
    assert not warned
    blank = pd.DataFrame({"item": ["a", "Total"], "title": "", "x": 3})
    model.update(items=blank)
    model.update(catalogue=blank)
    model.update(items=blank.drop(columns="title"))
    assert warned == [
        f"{n} items of the catalogue have no title (last: 'Total')." for n in (1, 2, 1)
    ]


def test_the_most_dates_that_boosts_may_have_are_not_parsed_by_pandas_one_by_one(monkeypatch):
    days = [str(date(2020, 1, 1) + timedelta(n)) for n in range(1_020)]
    items = pd.DataFrame({"item": range(489), "title": "Lamp", "added": days[:978:2]})
    model = hypersar.fit(None, items=items, verbose=False)
    names = ["added", "Added", "aDded", "adDed", "addEd", "addeD", "ADDED"]
    boosts = [{"where": dict.fromkeys(names, days[n : n + 1_000]), "by": 2} for n in range(20)]
    model.recommend(boost=boosts[:1])
    monkeypatch.delattr(pd, "to_datetime")
    page = model.recommend(boost=boosts, k=489)
    lifts = {item: len(said) for item, said in page.attrs["moved"].items()}
    assert lifts == {str(n): min(2 * n + 1, 20) for n in range(489)}
