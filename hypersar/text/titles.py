"""Find items by their titles, beside what the model has learnt from the log."""

import math
from collections import defaultdict

import numpy as np
import regex

from hypersar.text.tokenise import MAX_KEYWORDS, pieces, words
from hypersar.text.vocabulary import Vocabulary

# "Matrix, The (1999)" is also found as "The Matrix" and as "Matrix".
DECORATED = regex.compile(r"(?P<name>.+?)(?:, (?P<article>The|An?))?(?: \([^()]*\))*", regex.S)
EXACT_WORST_RANK = 3


class TitleIndex:
    """Lifts the items whose titles match a query.

    A word such as "rock" is far more often a description than a name. So a match counts by
    users(item) / (users(item) + searches(word)): its chance of being what was meant.
    """

    def __init__(self, titles: np.ndarray, popularity: np.ndarray, vocabulary: Vocabulary) -> None:
        self.users = (popularity + 1).astype(np.float32)
        self.searches = dict(zip(vocabulary.names, vocabulary.counts.tolist(), strict=True))
        postings: dict[str, list[int]] = defaultdict(list)
        self.exact: dict[str, list[int]] = defaultdict(list)
        self.lengths = np.ones(len(titles), np.float32)
        for item, title in enumerate(titles):
            if title_words := words(title):
                terms = _terms(title_words)
                self.lengths[item] = len(terms)
                for term in terms:
                    postings[term].append(item)
                for name in _names(title, title_words):
                    self.exact[name].append(item)
        self.postings = {term: np.array(items) for term, items in postings.items()}

    def __contains__(self, word: object) -> bool:
        return any(piece in self.postings for piece in pieces(str(word)))

    def lift(self, scores: np.ndarray, query_words: list[str]) -> None:
        """Raise the scores of matching items, in place. Left-out items stay at -inf."""
        terms = _terms(query_words)[:MAX_KEYWORDS]
        found = [term for term in terms if term in self.postings]
        if not found or not math.isfinite(top := float(scores.max())):
            return
        # A word that no title has weighs as much as the rarest, and dilutes the others.
        rarity = {
            term: math.log1p(len(scores) / len(self.postings.get(term, "?"))) for term in terms
        }
        listed = np.concatenate([self.postings[term] for term in found])
        sizes = [len(self.postings[term]) for term in found]
        users = self.users[listed]
        meant = users / (users + np.repeat([self.searches.get(term, 0) for term in found], sizes))
        weights = np.repeat([rarity[term] / sum(rarity.values()) for term in found], sizes)
        items, places = np.unique(listed, return_inverse=True)
        match, covered = (
            np.bincount(places, meant * weights),
            np.bincount(places) / self.lengths[items],
        )
        eligible = np.isfinite(scores[items])
        items, match, covered = items[eligible], match[eligible], covered[eligible]
        step = 0.1 * max(abs(top), 1e-3)
        # A full match lands above the best other item, by how much of the title it covers.
        gap = top - scores[items]
        scores[items] += match**2 * (gap + step * (covered + 0.5 / (1 + gap)))
        self._pin_exact(scores, " ".join(query_words), step)

    def _pin_exact(self, scores: np.ndarray, name: str, step: float) -> None:
        """An exact title is first if it is probably what was meant, and never below third."""
        items = [item for item in self.exact.get(name, ()) if scores[item] > -np.inf]
        if not items:
            return
        top, place = scores.max(), min(EXACT_WORST_RANK, len(scores))
        floor = np.nextafter(np.partition(scores, -place)[-place], np.float32(np.inf))
        for item in items:
            if self.users[item] > self.searches.get(name, 0):
                scores[item] = top + step * (1 + self.users[item] / self.users[items].sum())
            else:
                scores[item] = max(scores[item], floor)


def _terms(text_words: list[str]) -> list[str]:
    return list(dict.fromkeys(piece for word in text_words for piece in pieces(word)))


def _names(title: str, title_words: list[str]) -> set[str]:
    names = {" ".join(title_words)}
    if title.endswith((")", ", The", ", A", ", An")) and (parts := DECORATED.fullmatch(title)):
        name = parts["name"]
        names |= {" ".join(words(text)) for text in (name, f"{parts['article'] or ''} {name}")}
    return names
