"""Text as the matcher compares it: with no accents, by stems, and by its letters alone."""

import threading
import unicodedata
from functools import lru_cache

import regex
import Stemmer

from hypersar.text.tokenise import LETTER, UNSPACED, UNSPACED_START, normalise

ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}]\p{M}*)\p{M}")
# Letters that Unicode does not take apart, and the apostrophe, which people leave out.
PLAIN = str.maketrans(
    {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "'": ""}
)
ALPHABETIC = rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]"
TERM = regex.compile(
    rf"[{LETTER}&&{UNSPACED}]+|{ALPHABETIC}+(?:&{ALPHABETIC}+)*(?:[+#]+(?!{LETTER}))?"
    r"|\p{N}+(?:[./]\p{N}+)?|\p{Extended_Pictographic}",
    regex.V1,
)
# These look like pictures to Unicode, and like punctuation to people.
SIGNS = regex.compile("[©®™]")
# "Matrix, The (1999)" is also named by "The Matrix" and by "Matrix".
DECORATION = regex.compile(r"(?:, (?:the|an?))?(?: \([^()]*\))*$", regex.I)
NUMERALS = {"ii": "2", "iii": "3", "iv": "4", "v": "5", "vi": "6", "vii": "7", "viii": "8"}
STOP_WORDS = frozenset(["a", "an", "and", "for", "in", "of", "on", "or", "the", "to", "with"])
_stemmer, _one_at_a_time = Stemmer.Stemmer("english"), threading.Lock()


def fold(text: str) -> str:
    if text.isascii():
        return text.lower().replace("'", "")
    apart = unicodedata.normalize("NFD", normalise(SIGNS.sub(" ", text)))
    return unicodedata.normalize("NFC", ACCENT.sub("", apart)).translate(PLAIN)


def terms(text: str) -> list[str]:
    """Split folded text into runs of letters, numbers and emoji.

    >>> terms("Motörhead's Halo4, 猫の本")
    ['motorheads', 'halo', '4', '猫', 'の', '本']
    """
    text = fold(text)
    found = TERM.findall(text) or text.split()
    if text.isascii():
        return found
    return [part for term in found for part in (term if UNSPACED_START.match(term) else [term])]


@lru_cache(2**17)
def stem(term: str) -> str:
    with _one_at_a_time:
        return NUMERALS.get(term) or (_stemmer.stemWord(term) if term.isascii() else term)


def compact(text_terms: list[str]) -> str:
    """Join a name's terms so that its spacing, "the" and "and" do not matter."""
    kept = [NUMERALS.get(term, term) for term in text_terms if term not in ("the", "and")]
    return "".join(kept or text_terms)


def names(title: str, title_terms: list[str]) -> set[str]:
    """Return the compact spellings that name an item."""
    found = {compact(title_terms), "".join(title_terms)}
    if title.endswith((")", ", The", ", A", ", An")):
        found.add(compact(terms(DECORATION.sub("", title, count=1))))
    return found - {""}
