"""Generate a log of any size, with planted tastes and long-tailed users, items and words.

Each item has a topic, each user favours three topics, and each topic has words of its own.

    python -m scripts.generate.log log.parquet --scale 10    ten times Last.fm's size
    python -m scripts.generate.log DATA/ml-25m --ml-25m      a folder like MovieLens 25M
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

LASTFM = {"rows": 279_313, "users": 1_892, "items": 18_022}
ML_25M = {"rows": 25_000_000, "users": 162_000, "items": 62_000}
ML_25M_TAGS, ML_25M_TAGGERS = 1_100_000, 15_000
ITEMS_A_TOPIC, TOPICS_A_USER, WORDS_A_TOPIC, COMMON_WORDS = 300, 3, 40, 50
OFF_TOPIC_SHARE, SEARCH_SHARE, TWO_WORD_SHARE = 0.15, 0.65, 0.3
SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]


def zipf(rng, size, count, power=1.0):
    odds = (np.arange(size) + 2.0) ** -power
    return rng.choice(size, count, p=odds / odds.sum())


class World:
    """Item n has the topic n % topics, and is the (n // topics)-th most popular in it."""

    def __init__(self, users, items, seed):
        self.rng, self.items = np.random.default_rng(seed), items
        self.topics = max(items // ITEMS_A_TOPIC, 8)
        self.activity = self.rng.lognormal(sigma=1.0, size=users)
        self.tastes = self.rng.integers(self.topics, size=(users, TOPICS_A_USER))

    def choices(self, rows, among=None):
        """Return each row's user and item."""
        among = np.arange(len(self.activity)) if among is None else among
        odds = self.activity[among] / self.activity[among].sum()
        user = np.repeat(among, self.rng.multinomial(rows, odds))
        topic = self.tastes[user, self.rng.integers(TOPICS_A_USER, size=rows)]
        strays = self.rng.random(rows) < OFF_TOPIC_SHARE
        topic[strays] = self.rng.integers(self.topics, size=strays.sum())
        place = zipf(self.rng, -(-self.items // self.topics), rows)
        return user, (place * self.topics + topic) % self.items

    def queries(self, item):
        """Return a word of each item's topic, sometimes after a word common to all topics."""
        count = COMMON_WORDS + self.topics * WORDS_A_TOPIC
        digits = np.unravel_index(self.rng.choice(70**4, count, replace=False), (70,) * 4)
        words = np.array(SYLLABLES, object)[np.stack(digits)].sum(axis=0)
        own = (
            COMMON_WORDS
            + item % self.topics * WORDS_A_TOPIC
            + zipf(self.rng, WORDS_A_TOPIC, len(item))
        )
        longer = self.rng.random(len(item)) < TWO_WORD_SHARE
        texts = words[own]
        texts[longer] = words[zipf(self.rng, COMMON_WORDS, longer.sum())] + " " + texts[longer]
        return texts


def generate(rows, users, items, seed=0):
    world = World(users, items, seed)
    user, item = world.choices(rows)
    query = np.where(world.rng.random(rows) < SEARCH_SHARE, world.queries(item), "")
    return pd.DataFrame({"user": user, "item": item, "query": query})


def write_movielens(folder, scale=1.0, seed=0):
    rows, users, items = (round(size * scale) for size in ML_25M.values())
    world = World(users, items, seed)

    def write(name, **columns):
        pyarrow.csv.write_csv(pa.table(columns), folder / name)

    def times(count):
        return world.rng.integers(800_000_000, 1_570_000_000, count)

    folder.mkdir(parents=True)
    user, item = world.choices(rows)
    rating = np.clip(np.round(world.rng.normal(3.7, 1, rows) * 2) / 2, 0.5, 5)
    write("ratings.csv", userId=user + 1, movieId=item + 1, rating=rating, timestamp=times(rows))
    # Those who tag are those who rate the most.
    odds = world.activity / world.activity.sum()
    taggers = world.rng.choice(users, round(ML_25M_TAGGERS * scale), replace=False, p=odds)
    user, item = world.choices(round(ML_25M_TAGS * scale), np.sort(taggers))
    tags = world.queries(item)
    write("tags.csv", userId=user + 1, movieId=item + 1, tag=tags, timestamp=times(len(user)))
    numbers = np.arange(items) + 1
    titles = [f"Generated film {number}" for number in numbers]
    write("movies.csv", movieId=numbers, title=titles, genres=["(no genres listed)"] * items)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("output", type=Path, help="a new .parquet or .csv file, or a new folder")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--ml-25m", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    for name in LASTFM:
        parser.add_argument(f"--{name}", type=int, help="instead of what --scale gives")
    options = parser.parse_args()
    if options.output.exists():
        parser.error(f"{options.output} exists already")
    if options.ml_25m:
        write_movielens(options.output, options.scale, options.seed)
        return
    sizes = {name: getattr(options, name) or round(n * options.scale) for name, n in LASTFM.items()}
    log = generate(**sizes, seed=options.seed)
    (log.to_parquet if options.output.suffix == ".parquet" else log.to_csv)(
        options.output, index=False
    )


if __name__ == "__main__":
    main()
