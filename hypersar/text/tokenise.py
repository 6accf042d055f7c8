"""Text as the model's keywords. Saved weights depend on these; `terms` are free to be finer."""

import re
import unicodedata

import regex

# A hyperedge of n keywords adds n² entries to the graph.
MAX_KEYWORDS = 32
UNSPACED = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
LETTER = r"[\p{L}\p{N}\p{M}]"
SPACED = rf"[{LETTER}--{UNSPACED}]"
WORD = regex.compile(
    rf"[{LETTER}&&{UNSPACED}]+|{SPACED}+(?:[&']{SPACED}+)*(?:[+#]+(?!{LETTER}))?", regex.V1
)
# What WORD comes to in lower-case ASCII, several times sooner.
ASCII_WORD = re.compile(r"[a-z0-9]+(?:[&'][a-z0-9]+)*(?:[+#]+(?![a-z0-9]))?")
UNSPACED_START = regex.compile(UNSPACED)
# Keyboards add a variation selector to an emoji, or don't.
TYPOGRAPHY = str.maketrans({"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\ufe0e": "", "\ufe0f": ""})


def normalise(text: str) -> str:
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", text).casefold()
    return unicodedata.normalize("NFKC", folded).translate(TYPOGRAPHY)


def words(text: str) -> list[str]:
    """Split text into case-folded words. Text made only of symbols is split at spaces.

    >>> words("Hip-Hop, R&B and 80's")
    ['hip', 'hop', 'r&b', 'and', "80's"]
    """
    text = normalise(text)
    return (ASCII_WORD if text.isascii() else WORD).findall(text) or text.split()


def phrase(text: str) -> str:
    """Return the spelling that all variants of a whole query share."""
    return " ".join(words(text))


def pieces(word: str) -> list[str]:
    """Return the word, and in scripts written without spaces its pairs of characters too."""
    if len(word) > 2 and UNSPACED_START.match(word):
        return [word, *(word[start : start + 2] for start in range(len(word) - 1))]
    return [word]


def keywords(query_words: list[str], phrases: bool) -> list[str]:
    """Return a query's distinct keywords; with `phrases`, the whole query is one more."""
    found = list(dict.fromkeys(piece for word in query_words for piece in pieces(word)))
    whole = [" ".join(query_words)] if phrases and 1 < len(query_words) <= MAX_KEYWORDS else []
    return found[:MAX_KEYWORDS] + whole
