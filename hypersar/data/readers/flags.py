"""Recognise the words in which exports write true and false."""

from collections.abc import Collection

# A column of flags keeps to one of these sets, each of which is (true, false).
SPELLINGS = (
    (("true", "yes", "y"), ("false", "no", "n")),
    (("true", "t"), ("false", "f")),
    (("ja", "wahr"), ("nein", "falsch")),
    (("oui", "vrai"), ("non", "faux")),
)
TRUTHS = {"1": True, "0": False}
TRUTHS |= {word: word in true for true, false in SPELLINGS for word in (*true, *false)}
# Alone in a column, these are as likely to be a gender, a width, a country or a language.
CODES = {"F", "f", "T", "N", "n", "NO", "ja", "JA"}


def are_flags(distinct: Collection[str]) -> bool:
    """Whether a column's distinct texts are all words for true and false.

    >>> are_flags(["t", "f"]), are_flags(["T", "F", "M"]), are_flags(["F"])
    (True, False, False)
    """
    words = {text.lower() for text in distinct}
    if len(words) == 1 and CODES.issuperset(distinct):
        return False
    return any(words <= {*true, *false} for true, false in SPELLINGS)
