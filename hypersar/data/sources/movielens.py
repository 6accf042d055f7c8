"""MovieLens: a rating of 4 or more is a rec row, a tag a search row."""

import numpy as np
import pandas as pd

from hypersar.data.dataset import Dataset
from hypersar.data.log import Log
from hypersar.data.readers.attributes import Attribute
from hypersar.data.readers.download import GROUPLENS, Archive, locate
from hypersar.data.readers.items import items_table
from hypersar.data.readers.published import read_published
from hypersar.util.settings import DataSettings

OPTIONS = ()
SHA256 = {
    "ml-25m": "8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa",
    "ml-latest-small": None,  # GroupLens regenerates this archive.
}
FILES = ("movies.csv", "ratings.csv", "tags.csv")
LIKED_RATING = 4
MIN_ROWS = 10


def load(settings: DataSettings) -> Dataset:
    name = settings.name
    folder = locate(Archive(name, f"{GROUPLENS}/movielens/{name}.zip", SHA256[name], FILES))
    shared = {"userId": "int32", "movieId": "int32", "timestamp": "int64"}
    tags = read_published(folder / "tags.csv", {**shared, "tag": "str"})
    ratings = read_published(folder / "ratings.csv", {**shared, "rating": "float32"})
    movies = read_published(
        folder / "movies.csv", {"movieId": "str", "title": "str", "genres": "str"}
    )

    liked = (ratings.pop("rating") >= LIKED_RATING) & ratings["userId"].isin(tags["userId"])
    rows = pd.concat([ratings[liked].assign(tag=""), tags], ignore_index=True)
    rows = rows.rename(columns={"userId": "user", "movieId": "item", "tag": "query"})
    for column in ("item", "user"):
        numbers = rows[column].to_numpy()
        rows = rows[np.bincount(numbers)[numbers] >= MIN_ROWS]
    for column in ("item", "user"):
        rows[column] = rows[column].astype("category").cat.rename_categories(str)
    movies = movies.rename(columns={"movieId": "item"})
    movies = movies[movies["item"].isin(rows["item"].unique())]
    genres = Attribute("genres", movies["genres"], ()).typed(None)
    items = items_table(movies, typed={"genres": genres})
    log = Log.from_frame(rows.rename(columns={"timestamp": "time"}), items, dated=True)
    return Dataset.of_published(log, settings, "published")
