"""Which parts of a ranker are saved, and under what names."""

import dataclasses
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hypersar.data.ids import Ids
from hypersar.storage.container import MANIFEST, Contents
from hypersar.text.embedders import restore_embedder
from hypersar.text.features import KeywordGuesser
from hypersar.text.keyphrases import Keyphrases
from hypersar.text.queries import QueryReader
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.errors import HypersarError

if TYPE_CHECKING:
    from hypersar.ranking.ranker import Ranker

MODEL_FOLDER = "model"
SCORERS = "hypersar.signals.scorers."


def save_ranker(ranker: "Ranker", folder: Path) -> None:
    reader, kind = ranker.reader, type(ranker.scorer)
    vocabulary = reader.vocabulary
    groups = {
        "about": ranker.about,
        "catalogue": {
            "users": list(ranker.users.names),
            "items": list(ranker.items.names),
            "titles": list(ranker.titles),
            "seen": ranker.seen,
        },
        "vocabulary": {
            "names": vocabulary.names,
            "counts": vocabulary.counts,
            "phrases": vocabulary.phrases,
            "correct_spelling": reader.correct_spelling,
        },
        "keyphrases": _fields(ranker.keyphrases),
        "scorer": {
            "module": kind.__module__.removeprefix(SCORERS),
            "class": kind.__name__,
            **_fields(ranker.scorer),
        },
    }
    if reader.guesser is not None:
        groups["guesser"] = _fields(reader.guesser)
        groups["embedder"] = groups["guesser"].pop("embedder").state()
    Contents(groups).write(folder)


def load_parts(path: Path) -> dict[str, Any]:
    """Return the fields of a `Ranker`, from a saved model or a run folder."""
    folder = path if (path / MANIFEST).is_file() else path / MODEL_FOLDER
    if not (folder / MANIFEST).is_file():
        hint = "Give a saved model or a run folder."
        if (path / "config.yaml").is_file():
            hint = f"Its run did not finish: hypersar train out={path} resume=true"
        raise HypersarError(f"There is no model in {path}. {hint}")
    groups = Contents.read(folder).groups
    catalogue, vocabulary, scorer = groups["catalogue"], groups["vocabulary"], groups["scorer"]
    correct_spelling, guesser = vocabulary.pop("correct_spelling"), None
    if "guesser" in groups:
        guesser = KeywordGuesser(restore_embedder(groups["embedder"]), **groups["guesser"])
    kind = getattr(importlib.import_module(SCORERS + scorer.pop("module")), scorer.pop("class"))
    return {
        "users": Ids(catalogue["users"]),
        "items": Ids(catalogue["items"]),
        "titles": np.array(catalogue["titles"], dtype=object),
        "seen": catalogue["seen"],
        "scorer": kind(**scorer),
        "reader": QueryReader(Vocabulary(**vocabulary), correct_spelling, guesser),
        "keyphrases": Keyphrases(**groups["keyphrases"]),
        "about": groups["about"],
    }


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
