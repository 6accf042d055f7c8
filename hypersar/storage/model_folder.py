"""Which parts of a ranker are saved, and under what names and tags."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from hypersar.data.catalogue import Catalogue
from hypersar.data.ids import Ids
from hypersar.data.log import ROW_FIELDS, Log
from hypersar.ranking.blend import KINDS, Blend, Network
from hypersar.ranking.ranker import Ranker
from hypersar.signals.base import SIGNALS
from hypersar.signals.context import Histories
from hypersar.signals.placing import Placer
from hypersar.signals.scorers.base import SCORERS
from hypersar.storage.container import MANIFEST, Groups, read_groups, write_groups
from hypersar.storage.migrations import MODEL
from hypersar.text.embedders import restore_embedder
from hypersar.text.features import KeywordGuesser
from hypersar.text.index import TextIndex
from hypersar.text.keyphrases import Keyphrases
from hypersar.text.queries import QueryReader
from hypersar.text.spelling import Speller
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import resume_command

MODEL_FOLDER = "model"


def save_ranker(ranker: Ranker, folder: Path) -> None:
    write_groups(folder, to_groups(ranker), MODEL)


def load_ranker(path: Path) -> Ranker:
    return from_groups(read_groups(find_model(path), MODEL))


def find_model(path: Path) -> Path:
    """Return the folder of the model that a saved model's or a run's path stands for."""
    folder = path if (path / MANIFEST).is_file() else path / MODEL_FOLDER
    if not (folder / MANIFEST).is_file():
        hint = "Give a saved model or a run folder."
        if (path / "config.yaml").is_file():
            hint = f"Its run did not finish: {resume_command(path)}"
        raise HypersarError(f"There is no model in {path}. {hint}")
    return folder


def to_groups(ranker: Ranker) -> Groups:
    log, reader, placer = ranker.log, ranker.reader, ranker.placer
    vocabulary, rejected = reader.vocabulary, ranker.histories.rejected
    groups: Groups = {
        "about": ranker.about,
        "reading": ranker.reading,
        "log": {
            "users": list(log.users.names),
            "items": list(log.items.names),
            "listed": log.catalogue.listed,
            "queries": list(log.queries),
            **{name: getattr(log, name) for name in (*ROW_FIELDS, "dated")},
            "trained": ranker.histories.trained,
            "batches": ranker.histories.batches,
        },
        "columns": log.catalogue.columns,
        "rejected": {
            "users": [user for user, items in rejected.items() for _ in items],
            "items": np.array([item for items in rejected.values() for item in items], np.int64),
        },
        "vocabulary": {name: getattr(vocabulary, name) for name in ("names", "counts", "phrases")},
        "speller": {
            name: part for name, part in _fields(reader.speller).items() if name != "index"
        },
        "keyphrases": _fields(ranker.keyphrases),
        "ranking": {
            "returns": ranker.returns,
            "tolerant": reader.tolerant,
            "signals": list(ranker.signals),
            "weights": ranker.blend.weights,
        },
    }
    parts = {f"signal/{tag}": signal for tag, signal in ranker.signals.items()}
    groups |= {f"network/{kind}": _fields(net) for kind, net in ranker.blend.networks.items()}
    for name, part in {**parts, "index": ranker.index, "scorer": ranker.scorer}.items():
        if part is not None:
            groups[name] = _fields(part)
    if ranker.scorer is not None:
        groups["scorer"]["tag"] = _own_tag(ranker.scorer)
    if reader.guesser is not None:
        groups["guesser"] = _fields(reader.guesser)
        groups["embedder"] = groups["guesser"].pop("embedder").state()
    if placer is not None:
        groups["placer"] = {
            name: part for name, part in _fields(placer).items() if name != "encoder"
        }
        groups |= {} if placer.encoder is None else {"encoder": placer.encoder.state()}
    return groups


def from_groups(groups: Groups) -> Ranker:
    rows, ranking = dict(groups["log"]), groups["ranking"]
    catalogue = Catalogue(Ids(rows.pop("items")), groups["columns"], rows.pop("listed"))
    users, queries = Ids(rows.pop("users")), np.array(rows.pop("queries"), dtype=object)
    trained, batches, rejected = rows.pop("trained"), rows.pop("batches"), dict[str, list[int]]()
    for user, item in zip(*map(groups["rejected"].get, ("users", "items")), strict=True):
        rejected.setdefault(user, []).append(int(item))

    def part(name: str, kind: Any, **more: Any) -> Any:
        return kind(**groups[name], **more) if name in groups else None

    def embedder(name: str) -> Any:
        return restore_embedder(groups[name]) if name in groups else None

    networks = {kind: part(f"network/{kind}", Network) for kind in KINDS}
    return Ranker(
        histories=Histories(Log(users, catalogue, queries, **rows), trained, rejected, batches),
        scorer=part("scorer", lambda tag, **fields: SCORERS[tag](**fields)),
        reader=QueryReader(
            part("vocabulary", Vocabulary),
            part("speller", Speller, index=part("index", TextIndex)),
            ranking["tolerant"],
            part("guesser", KeywordGuesser, embedder=embedder("embedder")),
        ),
        returns=ranking["returns"],
        signals={tag: part(f"signal/{tag}", SIGNALS[tag]) for tag in ranking["signals"]},
        blend=Blend(ranking["weights"], {kind: net for kind, net in networks.items() if net}),
        placer=part("placer", Placer, encoder=embedder("encoder")),
        keyphrases=part("keyphrases", Keyphrases),
        reading=groups["reading"],
        about=groups["about"],
    )


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _own_tag(scorer: Any) -> str:
    kind = type(scorer)
    if "tag" not in vars(kind):
        raise HypersarError(f"{kind.__name__} needs a `tag` of its own, by which it is saved.")
    return kind.tag
