"""Generate a shop of any size.

python -m scripts.generate.shop FOLDER ITEMS ROWS [SEED]

A title is a brand, some words of the item's category, some common ones, and often a size or a part
number: "Korimax heavy brass garden valve 12 oz KX-4821". Words are English, and long-tailed. People
favour three categories. Half of their rows are searches, by one to three words of the chosen title.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from spellchecker import SpellChecker

from scripts.generate.log import SYLLABLES, zipf

ITEMS_A_CATEGORY, ITEMS_A_BRAND, ROWS_A_USER, WORDS_A_CATEGORY = 2000, 200, 30, 60
COLOURS = "black white grey blue red green brown silver pink beige yellow orange".split()  # noqa: SIM905
UNITS = ["oz", "ml", "in", "ft", "mm", "lb", "pack", "volt"]


def catalogue(rng, count):
    """Item n is of the category n % categories, and is the (n // categories)-th most popular."""
    english = [word for word, _ in SpellChecker().word_frequency.dictionary.most_common(60_000)]
    english = np.array([word for word in english[300:] if word.isalpha() and len(word) > 2], object)
    categories, brands = max(count // ITEMS_A_CATEGORY, 10), count // ITEMS_A_BRAND + 10
    own = english[zipf(rng, len(english), (categories, WORDS_A_CATEGORY), 0.7)]
    brand = pd.Series(rng.choice(np.array(SYLLABLES, object), (3, brands)).sum(axis=0)).str.title()
    category = np.arange(count) % categories
    brand = brand.to_numpy(object)[(7 * category + zipf(rng, brands, count, 1.2)) % brands]
    colour = np.array(COLOURS, object)[zipf(rng, len(COLOURS), count)]

    def maybe(share, texts):
        return np.where(rng.random(count) < share, " " + texts, "")

    def numbers(most):
        return rng.integers(1, most, count).astype(str).astype(object)

    titles = brand + maybe(0.3, colour)
    for share in (0.8, 0.4):
        titles = titles + maybe(share, english[zipf(rng, len(english), count)])
    for share in (1, 1, 0.6, 0.3):
        titles = titles + maybe(share, own[category, zipf(rng, WORDS_A_CATEGORY, count)])
    titles = titles + maybe(0.4, numbers(64) + " " + rng.choice(np.array(UNITS, object), count))
    titles = titles + maybe(
        0.3, rng.choice(np.array(SYLLABLES, object), count) + "-" + numbers(9999)
    )
    columns = {"title": titles, "brand": brand, "colour": colour, "category": own[category, 0]}
    price = rng.lognormal(3, 1, count).round(2)
    return pd.DataFrame({"item": [f"p{n}" for n in range(count)], **columns, "price": price})


def generate(items, rows, seed=0):
    rng = np.random.default_rng(seed)
    listed, users = catalogue(rng, items), rows // ROWS_A_USER
    categories, odds = max(items // ITEMS_A_CATEGORY, 10), rng.lognormal(size=users)
    user = rng.choice(users, rows, p=odds / odds.sum())
    category = zipf(rng, categories, (users, 3), 0.7)[user, rng.integers(3, size=rows)]
    category = np.where(rng.random(rows) < 0.15, rng.integers(categories, size=rows), category)
    item = zipf(rng, items // categories, rows, 1.1) * categories + category
    queries = [
        " ".join(words[rng.integers(len(words) - 1) :][: rng.integers(1, 4)]) if searches else ""
        for words, searches in zip(
            listed["title"].iloc[item].str.lower().str.split(), rng.random(rows) < 0.5, strict=True
        )
    ]
    log = pd.DataFrame({"user": user, "item": listed["item"].to_numpy()[item], "query": queries})
    return log, listed


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True)
    for name, frame in zip(("log", "items"), generate(*map(int, sys.argv[2:])), strict=True):
        frame.to_parquet(folder / f"{name}.parquet")
