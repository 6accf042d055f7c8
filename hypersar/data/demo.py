"""A generated record shop. Every listener, band and tag here is made up.

Each band has a genre and a mood. Each listener favours two genres and one mood, and
searches by the words of the band they then pick. The shop adds dates, sessions, supplies that
people buy again, a hit of the last week, prices, and a few bands that nobody has bought yet.
Around the purchases are views and carts, and some carts are left until the next visit.
"""

import itertools

import numpy as np
import pandas as pd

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
SUPPLIES = ["Record Cleaning Fluid", "Inner Sleeves", "Outer Sleeves", "Stylus Brush", "Gift Card"]
NEW_BANDS = ["Neon Herons", "Salt Choir", "Midnight Ferry", "Glass Parade"]
OPENING, DAYS, SESSIONS_EACH = pd.Timestamp("2025-01-01"), 180, 8
SUPPLY_SHARE, HIT_SHARE, GUEST_SHARE = 0.4, 0.3, 0.03
# The shares of purchases that follow a view, a cart, and a cart of the visit before.
VIEWED, CARTED, LEFT_IN_CART, IDLE_VIEWS = 0.2, 0.1, 0.05, 0.2


def generate_tastes() -> tuple[pd.DataFrame, pd.DataFrame]:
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
            query = words[rng.integers(len(words))] if rng.random() < SEARCH_SHARE else ""
            rows.append((str(listener), f"band-{band}", str(query)))
    items = [f"band-{band}" for band in range(len(names))]
    catalogue = pd.DataFrame({"item": items, "title": names, "genre": genre, "mood": mood})
    return pd.DataFrame(rows, columns=["user", "item", "query"]), catalogue


def generate() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the shop's log (user, item, query, time, event, session) and its catalogue."""
    rng, (bought, stock) = np.random.default_rng(2), generate_purchases()
    genres, second = stock.set_index("item")["genre"].to_dict(), pd.Timedelta(seconds=1)
    bought = bought.assign(event="purchase", session=_sessions(bought))
    # For each purchase, the last one of its person's visit before.
    ends = bought[bought["user"] != ""].drop_duplicates("session", keep="last")
    before = ends.groupby("user")[["time", "session"]].shift().set_axis(ends["session"]).dropna()

    def some(share: float, event: str, seconds: int) -> pd.DataFrame:
        rows = bought[rng.random(len(bought)) < share]
        return rows.assign(query="", event=event, time=rows["time"] - seconds * second)

    left, idle = some(LEFT_IN_CART, "cart", 0), some(IDLE_VIEWS, "view", 50)
    left = left.drop(columns="time").set_index("session").join(before, how="inner")
    alike = {genre: np.array(own) for genre, own in stock.groupby("genre")["item"]}
    idle = idle[idle["item"].map(genres).notna()]
    idle = idle.assign(item=[str(rng.choice(alike[genres[item]])) for item in idle["item"]])
    parts = [some(VIEWED, "view", 40), some(CARTED, "cart", 20), idle, bought]
    log = pd.concat([*parts, left.assign(time=left["time"] + 30 * second)])[bought.columns]
    return log.sort_values("time", kind="stable", ignore_index=True), stock


def _sessions(log: pd.DataFrame) -> pd.Series:
    """A visit ends when its person has done nothing for a few minutes."""
    in_order = log.sort_values(["user", "time"])
    begins = ~(in_order.groupby("user")["time"].diff() < pd.Timedelta(minutes=5))
    return "visit-" + begins.cumsum().astype(str)


def generate_purchases() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the shop's purchases (user, item, query, time) and its catalogue, with attributes."""
    rng = np.random.default_rng(1)
    picks, bands = generate_tastes()
    genres, hit = bands.set_index("item")["genre"].to_dict(), bands["item"].iloc[-1]
    rows = []
    for user, own in itertools.groupby(picks.itertuples(index=False), lambda row: row.user):
        # A session stays with one genre.
        lines = sorted(own, key=lambda row: genres[row.item])
        sessions = np.array_split(np.arange(len(lines)), SESSIONS_EACH)
        supply = f"supply-{rng.integers(len(SUPPLIES))}"
        for session, day in zip(sessions, rng.uniform(0, DAYS, SESSIONS_EACH), strict=True):
            bought = [(lines[line].item, lines[line].query) for line in session]
            bought += [(supply, "")] if rng.random() < SUPPLY_SHARE else []
            bought += [(hit, "")] if day > DAYS - 7 and rng.random() < HIT_SHARE else []
            who = "" if rng.random() < GUEST_SHARE else user
            rows += [(who, *row, minute) for minute, row in enumerate(bought, int(day * 24 * 60))]
    log = pd.DataFrame(rows, columns=["user", "item", "query", "time"])
    log["time"] = OPENING + log["time"] * pd.Timedelta(minutes=1)
    return log.sort_values("time", kind="stable", ignore_index=True), _stock(bands, rng)


def _stock(bands: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    new = {
        "item": [f"new-{number}" for number in range(len(NEW_BANDS))],
        "title": NEW_BANDS,
        "genre": list(GENRES)[: len(NEW_BANDS)],
        "mood": MOODS,
    }
    supplies = {"item": [f"supply-{n}" for n in range(len(SUPPLIES))], "title": SUPPLIES}
    stock = pd.concat([bands, pd.DataFrame(new), pd.DataFrame(supplies)], ignore_index=True)
    prices = rng.integers(8, 45, len(stock)) - 0.01
    return stock.assign(price=prices.round(2), in_stock=rng.random(len(stock)) < 0.9)
