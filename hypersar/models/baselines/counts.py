"""What a team would ship with no model: clicks, then BM25; carts, repeats, neighbours, sales."""

from dataclasses import dataclass

from hypersar.models.base import BaseModel
from hypersar.signals import clicks, events, neighbours, popularity, repeats, text, visit
from hypersar.signals.estimates import LONG_DAYS


@dataclass
class Options:
    pass


class Model(BaseModel):
    """Each kind of feature mostly breaks the ties of the one before. Chosen on valid rows."""

    tag, options_type = "counts", Options
    learns = False
    signals = ("text", "clicks", "own", "neighbours", "popularity", "events", "visit")
    priors = {
        clicks.LATEST_CLICKS: 100.0,
        clicks.RECENT_CLICKS: 100.0,
        clicks.CLICKS: 20.0,
        clicks.NEARBY: 5.0,
        clicks.BY_WORD: 5.0,
        text.BY_INTENT[text.BM25]: 30.0,
        text.BY_INTENT[text.TRIGRAMS]: 2.0,
        text.BY_INTENT[text.NAME]: 10.0,
        text.BY_INTENT[text.NAME_PREFIX]: 2.0,
        events.CONVERSION: 2.0,
        visit.TOGETHER: 30.0,
        visit.LATELY_TOGETHER: 15.0,
        repeats.CHOSEN_LATELY: 2.0,
        neighbours.FOLLOWS: 0.5,
        neighbours.KNN: 0.5,
        popularity.POPULARITY: 0.002,
        popularity.TRENDS[LONG_DAYS]: 0.002,
    }

    def scorer(self) -> None:
        return None
