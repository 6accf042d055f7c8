"""What is known of each language: its Snowball stemmer and, for some, its ordinary words."""

import threading
import unicodedata
from functools import cache

import Stemmer

from hypersar.util.errors import HypersarError

# Snowball's languages, by their ISO 639-1 codes.
LANGUAGES = dict(
    pair.split(":")
    for pair in """
    ar:arabic ca:catalan cs:czech da:danish de:german el:greek en:english eo:esperanto es:spanish
    et:estonian eu:basque fa:persian fi:finnish fr:french ga:irish hi:hindi hu:hungarian hy:armenian
    id:indonesian it:italian lt:lithuanian ne:nepali nl:dutch no:norwegian pl:polish pt:portuguese
    ro:romanian ru:russian sr:serbian st:sesotho sv:swedish ta:tamil tr:turkish yi:yiddish
    """.split()  # noqa: SIM905
)
# Those that write each script but Latin. The first stands in for a language that does not.
WRITERS = {
    "ARABIC": ("ar", "fa"),
    "ARMENIAN": ("hy",),
    "CYRILLIC": ("ru", "sr"),
    "DEVANAGARI": ("hi", "ne"),
    "GREEK": ("el",),
    "TAMIL": ("ta",),
}
# A stemmer keeps the word that it is working on.
_one_at_a_time = threading.Lock()
_stemmer = cache(Stemmer.Stemmer)


def language_code(name: str) -> str:
    """Return the code of a language that is given by its code, its locale or its English name.

    >>> language_code("pt-BR"), language_code("German")
    ('pt', 'de')
    """
    known = {code: full for code, full in LANGUAGES.items() if full in Stemmer.algorithms()}
    given = name.lower().replace("_", "-").partition("-")[0]
    for code, full in known.items():
        if given in (code, full):
            return code
    raise HypersarError(
        f"Snowball has no stemmer for text.language={name}. It has: {', '.join(known)}. For any "
        "other language, leave the setting out: Chinese, Japanese, Korean and Thai need none."
    )


def language_of(term: str, language: str) -> str:
    """Return the `language` of a text, unless this term of it is in another's script."""
    writers = WRITERS.get(unicodedata.name(term[:1] or " ", "").partition(" ")[0], (language,))
    return language if language in writers else writers[0]


def snowball(term: str, language: str) -> str:
    with _one_at_a_time:
        return _stemmer(LANGUAGES[language]).stemWord(term)


@cache
def dictionary(language: str) -> dict[str, bool]:
    """Return a language's ordinary words, if there is a list, and whether each is in common use."""
    from spellchecker import SpellChecker

    if language not in SpellChecker.languages():
        return {}
    counts = SpellChecker(language=language).word_frequency.dictionary
    # Words that its corpus lacked, such as "megadeath", all have the least count.
    least = min(counts.values())
    return {word: count > least for word, count in counts.items()}
