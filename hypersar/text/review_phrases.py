"""Keyphrases from review text, by part of speech and pointwise mutual information."""

import html
import math
from collections import Counter
from collections.abc import Callable
from functools import cache

import numpy as np
import regex
import scipy.sparse as sp

from hypersar.data.log import Log
from hypersar.text.tokenise import phrase, words
from hypersar.util.errors import import_extra
from hypersar.util.settings import KeyphraseSettings
from hypersar.util.sparse import bag_matrix, one_hot

# Past participles act as adjectives in reviews: roasted, fried.
DESCRIBING = ("NN", "JJ", "VBN")
MARKUP, CLAUSE_END = regex.compile(r"</?\w+[^<>]*>"), regex.compile(r"[.,;:!?()/\n]|\s[&+-]\s")
BIGRAM_SHARE, CANDIDATES_EACH, MIN_LETTERS = 0.25, 4, 3


def phrases_in_reviews(
    log: Log, reviews: list[str], names: list[str] | None, settings: KeyphraseSettings
) -> tuple[list[str], sp.csr_array]:
    """Return the keyphrases, found here unless `names` gives them, and rows by keyphrases."""
    if names is not None:
        return names, _occurrences(reviews, names)
    unigrams, bigrams = _candidates(reviews, settings)
    candidates = unigrams + bigrams
    found = _occurrences(reviews, candidates)
    # "Nice" is frequent but fits any item, and "mouthfeel" is one reviewer's habit.
    telling = _association(found, log.item) - 0.25 * _association(found, log.user).clip(0)
    order = np.argsort(-telling, kind="stable")
    pairs = order[order >= len(unigrams)][: round(BIGRAM_SHARE * settings.count)]
    chosen = np.append(order[order < len(unigrams)][: settings.count - len(pairs)], pairs)
    chosen = chosen[np.argsort(-found.sum(axis=0)[chosen], kind="stable")]
    return [candidates[place] for place in chosen], found[:, chosen]


def _clauses(review: str) -> list[list[str]]:
    return [words(clause) for clause in CLAUSE_END.split(MARKUP.sub("\n", html.unescape(review)))]


def _describer() -> Callable[[str], bool]:
    """The tagger's lexicon comes inside the textblob package, and tags a word by itself."""
    parser = import_extra("textblob.en", "critique").parser

    @cache
    def describes(word: str) -> bool:
        if len(word) < MIN_LETTERS or not word.isalpha():
            return False
        tag = parser.find_tags([word])[0][1]
        # The lexicon takes some plurals, such as "hops", for verbs.
        return tag.startswith(DESCRIBING) or (tag == "VBZ" and describes(word[:-1]))

    return describes


def _candidates(reviews: list[str], settings: KeyphraseSettings) -> tuple[list[str], list[str]]:
    describes = _describer()
    singles: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    total = 0
    for review in reviews:
        for clause in _clauses(review):
            total += len(clause)
            singles.update(filter(describes, clause))
            pairs.update(p for p in zip(clause, clause[1:], strict=False) if all(map(describes, p)))
    bound = [
        f"{first} {second}"
        for (first, second), count in pairs.most_common()
        if count > 1
        and math.log2(count * total / singles[first] / singles[second]) >= settings.min_pmi
    ]
    room = CANDIDATES_EACH * settings.count
    return [word for word, _ in singles.most_common(room)], bound[: round(BIGRAM_SHARE * room)]


def _occurrences(reviews: list[str], names: list[str]) -> sp.csr_array:
    """A review counts once for each keyphrase in it."""
    numbers = {tuple(phrase(name).split()): number for number, name in enumerate(names)}
    sizes = set(map(len, numbers))

    def bag(review: str) -> list[int]:
        grams = {
            gram
            for clause in _clauses(review)
            for size in sizes
            for gram in zip(*(clause[start:] for start in range(size)), strict=False)
        }
        return sorted(numbers[gram] for gram in grams & numbers.keys())

    return bag_matrix([bag(review) for review in reviews], len(names))


def _association(found: sp.csr_array, group: np.ndarray) -> np.ndarray:
    """Return each phrase's χ² against the groups, less what chance alone would give."""
    found = found.astype(np.float64)
    sizes, share = np.bincount(group), found.mean(axis=0)
    counts = one_hot(group, len(sizes)).T @ found
    between = (1 / sizes.clip(1)) @ counts.power(2) - len(group) * share**2
    return between / (share * (1 - share)).clip(1e-6) - (np.count_nonzero(sizes) - 1)
