"""What a team would ship with no model: clicks and then BM25; habits, neighbours, popularity."""

from dataclasses import dataclass

from hypersar.models.base import BaseModel


@dataclass
class Options:
    pass


class Model(BaseModel):
    """Each kind of evidence mostly breaks the ties of the one before. Chosen on valid rows."""

    tag, options_type = "counts", Options
    signals = ("text", "clicks", "own", "neighbours", "popularity")
    weights = {
        "latest clicks": 100.0,
        "recent clicks": 100.0,
        "clicks": 20.0,
        "clicks nearby": 5.0,
        "clicks by word": 5.0,
        "meant bm25": 30.0,
        "meant letters": 2.0,
        "meant name": 10.0,
        "meant start": 2.0,
        "chosen lately": 2.0,
        "after": 0.5,
        "alike": 0.5,
        "popularity": 0.002,
        "trend": 0.002,
    }

    def scorer(self) -> None:
        return None
