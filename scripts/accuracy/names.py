"""Searches by name, and with a short history, on a run of a log of tags.

python -m scripts.accuracy.names RUN
"""

import string
import sys
import unicodedata

import numpy as np

import hypersar
from hypersar.text.terms import terms
from hypersar.text.tokenise import phrase
from hypersar.util.sparse import columns_of
from scripts.common import Results

POPULAR, TRIOS, TAGS = 3000, 500, 100


def mistyped(title, rng):
    """Drop, swap or replace a letter of the longest word, but not its first."""
    word = max(title.split(), key=len)
    if len(word) < 6 or not word.isalpha():
        return title
    at, letter = rng.integers(1, len(word) - 1), rng.choice(list(string.ascii_lowercase))
    ends = [word[at + 1 :], word[at + 1] + word[at] + word[at + 2 :], letter + word[at + 1 :]]
    return title.replace(word, word[:at] + ends[rng.integers(len(ends))])


VARIANTS = {
    "no accents": lambda title, rng: "".join(
        c for c in unicodedata.normalize("NFD", title) if not unicodedata.combining(c)
    ),
    "no punctuation": lambda title, rng: title.translate(str.maketrans("", "", string.punctuation)),
    "no spaces": lambda title, rng: title.replace(" ", ""),
    "begun": lambda title, rng: title[: max(5, round(0.7 * len(title)))],
    "misspelt": mistyped,
    "last word": lambda title, rng: title.split()[-1],
    "other number": lambda title, rng: title[:-1] if title.endswith("s") else title + "s",
}


def by_name(model):
    ranker, rng, results = model.ranker, np.random.default_rng(0), Results()
    titles, owners = ranker.catalogue.titles, ranker.histories.seen.T.tocsr()
    tags = set(map(phrase, ranker.log.queries))
    popular = np.argsort(-ranker.log.popularity, kind="stable")[:POPULAR]
    popular = [item for item in popular if titles[item] and phrase(titles[item]) not in tags]
    typed = {name: {i: vary(titles[i], rng) for i in popular} for name, vary in VARIANTS.items()}
    typed = {
        name: {i: t for i, t in texts.items() if t != titles[i]} for name, texts in typed.items()
    }
    # A word that people search for, or that many titles have, names nobody.
    having, searched = ranker.index.having_all, ranker.reader.speller.searched_by
    typed["last word"] = {
        item: word
        for item, word in typed["last word"].items()
        if 0 < len(having(terms(word))) <= 3 and not searched(word.lower())
    }
    typed |= {
        "exact": {i: titles[i] for i in popular},
        "id": {i: model.items.names[i] for i in popular},
    }
    for name, texts in typed.items():
        line = {"typed": name, "names": str(len(texts))}
        for who in ("anyone", "someone who has it"):
            found = []
            for item, text in texts.items():
                user = (
                    None
                    if who == "anyone"
                    else ranker.users.names[rng.choice(columns_of(owners, item))]
                )
                found.append(
                    model.items.names[item]
                    in list(model.recommend(user, text.lower(), k=3)["item"])
                )
            line[who] = 100 * np.mean(found)
        results.add(line)
    results.show("Names", "How often the item is in the top 3, in %.")


def with_a_history(model):
    """A result fits a tag if that is among its five most used."""
    ranker, rng, results = model.ranker, np.random.default_rng(0), Results()
    labelled, fits = (
        ranker.keyphrases.shown.T.tocsr(),
        {"trained user": [], "three of their items": [], "all their items": []},
    )
    for user in rng.choice(np.flatnonzero(np.diff(ranker.histories.seen.indptr) >= 3), TRIOS):
        own, tag = model.items.names[columns_of(ranker.histories.seen, user)], rng.integers(TAGS)
        askers = (
            {"user": ranker.users.names[user]},
            {"history": rng.choice(own, 3, False)},
            {"history": own},
        )
        for listed, asker in zip(fits.values(), askers, strict=True):
            answer = model.recommend(query=ranker.keyphrases.names[tag], **asker)
            listed.append(
                np.isin(model.items.known(answer["item"]), columns_of(labelled, tag)).sum()
            )
    results.add({name: np.mean(listed) for name, listed in fits.items()})
    results.show(
        "A query with a history", f"Results in ten that fit one of the {TAGS} commonest tags."
    )


if __name__ == "__main__":
    loaded = hypersar.load(sys.argv[1])
    by_name(loaded)
    with_a_history(loaded)
