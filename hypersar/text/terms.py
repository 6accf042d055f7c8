"""Text as the index's terms, by rules for every language. `analyser` adds each one's own."""

import math
import re
import unicodedata
from itertools import pairwise
from typing import Any

import regex

from hypersar.text.tokenise import LETTER, UNSPACED, normalise

# Korean has spaces, but joins its particles and compounds to the word.
PAIRED = rf"[{LETTER}&&[{UNSPACED}\p{{Hangul}}]]"
ALPHABETIC = rf"[[\p{{L}}\p{{M}}]--{PAIRED}]"
TERM = regex.compile(
    rf"(?={PAIRED})\X|{ALPHABETIC}+(?:&{ALPHABETIC}+)*(?:[+#]+(?!{LETTER}))?"
    r"|\p{N}+(?:[./]\p{N}+)?|\p{Extended_Pictographic}",
    regex.V1,
)
# What TERM comes to in lower-case ASCII, several times sooner.
ASCII_TERM = re.compile(r"[a-z]+(?:&[a-z]+)*(?:[+#]+(?![a-z0-9]))?|[0-9]+(?:[./][0-9]+)?")
IS_PAIRED = regex.compile(PAIRED, regex.V1).match
# Signs that Unicode takes for pictures and people for punctuation, and the gap in "1½".
GAP = regex.compile(r"[©®™]|(?=\p{Decomposition_Type=Fraction})")
# As in Unicode's word boundaries for French and Italian. Any other apostrophe is left out.
ELISION = regex.compile("'(?=[aeiouyhà-æè-ïò-öù-ÿœ])")
# "r&b" is one word, and "salt&pepper" two.
AND = regex.compile(r"(?<=\p{L}{3})&|&(?=\p{L}{3})")
OTHER_DIGIT = regex.compile(r"[^\P{Nd}0-9]")
GROUPED, STROKED = regex.compile(r"\d+(?:[.,]\d+)+"), regex.compile(r"(\d{1,9})/(\d{1,9})")
# In these scripts, people leave marks out. In others, a mark is a vowel or another consonant.
OPTIONAL_MARK = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{scx=Arabic}\p{Hebrew}]\p{M}*)\p{M}"
)
# Letters that Unicode does not take apart, the tatweel that stretches Arabic, and katakana.
PLAIN = str.maketrans(
    {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"}
    | {"ٱ": "ا", "ى": "ي", "ة": "ه", "ـ": ""}
    | {chr(point): chr(point - ord("ァ") + ord("ぁ")) for point in range(ord("ァ"), ord("ヷ"))}
)
UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
# "Matrix, The (1999)" is also named by "The Matrix" and by "Matrix".
DECORATION = regex.compile(r"(?:, (?:the|an?))?(?: \([^()]*\))*$", regex.I)
NUMERALS = {"ii": "2", "iii": "3", "iv": "4", "v": "5", "vi": "6", "vii": "7", "viii": "8"}
STOP_WORDS = frozenset(["a", "an", "and", "for", "in", "of", "on", "or", "the", "to", "with"])


def terms(text: str) -> list[str]:
    """Split case-folded text into words, numbers and emoji, and into letters where it is unspaced.

    >>> terms("Motörhead's Halo4, 猫の本")
    ['motörheads', 'halo', '4', '猫', 'の', '本']
    >>> terms("Carafe d'eau 0,75l, 1½ pt, 1,000 ml")
    ['carafe', 'd', 'eau', '0.75', 'l', '1', '1/2', 'pt', '1000', 'ml']
    """
    if not text.isascii():
        text = OTHER_DIGIT.sub(
            lambda digit: str(unicodedata.digit(digit[0], 0)), GAP.sub(" ", text)
        )
    text = normalise(text).replace("⁄", "/")
    for mark, pattern, plain in REWRITES:
        if mark in text:
            text = pattern.sub(plain, text)
    return (ASCII_TERM if text.isascii() else TERM).findall(text.replace("'", "")) or text.split()


def _number(found: regex.Match) -> str:
    """Points and commas alike group thousands, mark decimals, or part a list."""
    first, *rest = found[0].replace(",", ".").split(".")
    if first != "0" and all(len(group) == 3 for group in rest):
        return "".join([first, *rest])
    return ("." if len(rest) == 1 else " ").join([first, *rest])


def _fraction(found: regex.Match) -> str:
    """A fraction is in its lowest terms and under 1. Jeans of 32/34 have two sizes."""
    above, below = int(found[1]), int(found[2])
    return found[0] if above < below and math.gcd(above, below) == 1 else f"{above} {below}"


# Each is tried only on a text that has its mark.
REWRITES: list[tuple[str, regex.Pattern, Any]] = [
    ("'", ELISION, " "),
    ("&", AND, " "),
    (",", GROUPED, _number),
    (".", GROUPED, _number),
    ("/", STROKED, _fraction),
]


def letter_pairs(text_terms: list[str]) -> list[str]:
    """Return the neighbouring letters of unspaced text, which stand in for its words."""
    if "".join(text_terms).isascii():
        return []
    return [one + two for one, two in pairwise(text_terms) if IS_PAIRED(one) and IS_PAIRED(two)]


def fold(term: str) -> str:
    """Return a term as someone would type it who takes no trouble over marks or kana.

    >>> fold("crème"), fold("أَحْمَد"), fold("カメラ")
    ('creme', 'احمد', 'かめら')
    """
    if term.isascii():
        return term
    bare = OPTIONAL_MARK.sub("", unicodedata.normalize("NFD", term))
    return unicodedata.normalize("NFC", bare).translate(PLAIN)


def compact(text_terms: list[str]) -> str:
    """Join a name's terms so that its marks, spacing, "the" and "and" do not matter."""
    kept = [NUMERALS.get(term, term) for term in text_terms if term not in ("the", "and")]
    return fold("".join(kept or text_terms))


def undecorated(title: str) -> str:
    is_decorated = title.endswith((")", ", The", ", A", ", An"))
    return DECORATION.sub("", title, count=1) if is_decorated else title


def names(title: str, title_terms: list[str]) -> set[str]:
    """Return the compact spellings that name an item."""
    found = {compact(title_terms), fold("".join(title_terms))}
    if (plain := undecorated(title)) != title:
        found.add(compact(terms(plain)))
    return found - {""}
