"""HetRec 2011 Last.fm 2K: a listened artist is a rec row, a tag assignment a search row."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from hypersar.data.dataset import Dataset
from hypersar.data.log import Log
from hypersar.data.readers.download import GROUPLENS, Archive, locate
from hypersar.data.readers.items import items_table
from hypersar.data.readers.published import read_published
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

OPTIONS = ("users",)
ARCHIVE = Archive(
    name="lastfm",
    url=f"{GROUPLENS}/hetrec2011/hetrec2011-lastfm-2k.zip",
    sha256="6738f48195667ff03caaab4d32ca9a3133d8cc026b7c3cdaf6ce1010e913c59c",
    files=("artists.dat", "tags.dat", "user_artists.dat", "user_taggedartists.dat"),
)


def load(settings: DataSettings) -> Dataset:
    folder = locate(ARCHIVE)
    listened = _read(folder / "user_artists.dat", "userID", "artistID")
    tagged = _read(folder / "user_taggedartists.dat", "userID", "artistID", "tagID")
    tags = _read(folder / "tags.dat", "tagID", "tagValue", encoding="cp1252")
    artists = _read(folder / "artists.dat", "id", "name").set_axis(["item", "title"], axis=1)

    tagged["query"] = tagged.pop("tagID").map(tags.set_index("tagID")["tagValue"])
    if tagged["query"].isna().any():
        raise HypersarError(f"{folder / 'tags.dat'} lacks tags that the log uses. Is it cut short?")
    rows = pd.concat([listened.assign(query=""), tagged], ignore_index=True)
    rows = rows.rename(columns={"userID": "user", "artistID": "item"})
    if settings.users is not None:
        # The sample is the same for every split seed.
        chosen = np.random.default_rng(0).permutation(sorted(rows["user"].unique()))
        rows = rows[rows["user"].isin(chosen[: settings.users])]
    log = Log.from_frame(rows, items_table(artists[artists["item"].isin(rows["item"].unique())]))
    return Dataset.of_published(log, settings, "pair")


def _read(path: Path, *columns: str, encoding: str = "utf-8") -> pd.DataFrame:
    types = dict.fromkeys(columns, "str")
    return read_published(path, types, sep="\t", quoting=csv.QUOTE_NONE, encoding=encoding)
