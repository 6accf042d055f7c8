import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypersar.text.terms import ASCII_TERM, TERM
from hypersar.text.tokenise import ASCII_WORD, WORD, keywords, phrase, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("R&B", ["r&b"]),
        ("80’s", ["80's"]),
        ("J-Pop", ["j", "pop"]),
        ("BJÖRK", ["björk"]),
        ("Straße", ["strasse"]),
        ("ｱﾆﾒ ost", ["アニメ", "ost"]),
        ("हिन्दी गीत", ["हिन्दी", "गीत"]),
        ("c++ or c#", ["c++", "or", "c#"]),
        ("!!!", ["!!!"]),
        ("none", ["none"]),
        (" \t", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_text_without_spaces_matches_its_parts():
    assert {"アニ", "ニメ"} <= set(keywords(words("アニメソング"), phrases=False))


def test_a_whole_query_is_one_more_keyword():
    assert keywords(words("Hip-Hop"), phrases=True) == ["hip", "hop", "hip hop"]


@given(
    st.text(st.characters(max_codepoint=0x17F, categories=["L", "N", "Zs"], exclude_characters="ı"))
)
def test_case_and_unicode_form_do_not_matter(text):
    assert phrase(text) == phrase(text.upper()) == phrase(unicodedata.normalize("NFD", text))


@given(
    st.text("ab1 &'+#./-_*\t", max_size=12)
    | st.text(st.characters(max_codepoint=127)).map(str.lower)
)
@settings(max_examples=500)
def test_the_patterns_for_ascii_find_what_the_general_ones_do(text):
    assert ASCII_WORD.findall(text) == WORD.findall(text)
    assert ASCII_TERM.findall(text) == TERM.findall(text)
