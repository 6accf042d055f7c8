"""A generated record shop. Every listener, band and tag here is made up.

Each band has a genre and a mood. Each listener favours two genres and one mood, and
searches by the words of the band they then pick.
"""

import itertools

import numpy as np
import pandas as pd

from hypersar.data.log import Dataset, Log
from hypersar.data.split import split_by_pair
from hypersar.settings import DataSettings

GENRES = {
    "jazz": ["acid jazz", "bebop", "saxophone"],
    "rock": ["classic rock", "garage rock", "guitar"],
    "pop": ["synth pop", "j-pop", "catchy"],
    "folk": ["acoustic", "banjo", "storytelling"],
    "metal": ["doom metal", "thrash", "riffs"],
    "electronic": ["techno", "ambient", "drum machine"],
    "soul": ["r&b", "gospel", "funk"],
    "classical": ["piano", "string quartet", "baroque"],
}
MOODS = ["mellow", "upbeat", "dark", "dreamy"]
FIRST_WORDS = (
    "Amber Broken Copper Distant Electric Frozen Golden Hollow Iron Jade Kindred Lunar "
    "Marble Northern Opal Paper Quiet Restless Silver Tidal Urban Velvet Wandering Young"
)
SECOND_WORDS = (
    "Anchors Bridges Comets Dunes Engines Foxes Gardens Harbours Islands Kites Lanterns "
    "Meadows Needles Orchards Pilots Rivers Sparrows Towers Valleys Windmills"
)
LISTENERS, BANDS_EACH, SEARCH_SHARE = 400, 25, 0.5


def generate() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the log (user, item, query) and the catalogue (item, title, genre, mood)."""
    rng = np.random.default_rng(0)
    names = [
        f"The {a} {b}" for a, b in itertools.product(FIRST_WORDS.split(), SECOND_WORDS.split())
    ]
    genre, mood = rng.choice(list(GENRES), len(names)), rng.choice(MOODS, len(names))
    style = [rng.choice(GENRES[name]) for name in genre]
    fame = rng.lognormal(sigma=0.8, size=len(names))
    rows = []
    for listener in range(1, LISTENERS + 1):
        liked_genre = np.isin(genre, rng.choice(list(GENRES), 2, replace=False))
        taste = fame * np.where(liked_genre, 40, 1) * np.where(mood == rng.choice(MOODS), 5, 1)
        for band in rng.choice(len(names), BANDS_EACH, replace=False, p=taste / taste.sum()):
            words = [genre[band], style[band], mood[band], f"{mood[band]} {genre[band]}"]
            query = rng.choice(words) if rng.random() < SEARCH_SHARE else ""
            rows.append((str(listener), f"band-{band}", str(query)))
    items = [f"band-{band}" for band in range(len(names))]
    catalogue = pd.DataFrame({"item": items, "title": names, "genre": genre, "mood": mood})
    return pd.DataFrame(rows, columns=["user", "item", "query"]), catalogue


def load(settings: DataSettings) -> Dataset:
    log = Log.from_frame(*generate())
    note = "The demo data is generated: its listeners, bands and tags are made up."
    return Dataset(log, split_by_pair(log, settings.seed), notes=[note])
