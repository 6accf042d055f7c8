"""Which parts of a ranker are saved, and under what names and tags.

The index, the speller and the signals are caches. They are saved for a quick start, and counted
again where this release or its stemmer would count them otherwise.
"""

import dataclasses
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import Stemmer

from hypersar.data.catalogue import Catalogue
from hypersar.data.forgotten import NOBODY, Forgotten
from hypersar.data.ids import Ids
from hypersar.data.log import ROW_FIELDS, Log
from hypersar.data.reading import Reading
from hypersar.ranking.blend import KINDS, Blend, Network
from hypersar.ranking.counting import with_signals
from hypersar.ranking.ranker import Ranker
from hypersar.signals.base import SIGNALS
from hypersar.signals.context import Histories
from hypersar.signals.placing import Placer
from hypersar.signals.scorers.base import SCORERS
from hypersar.storage.container import MANIFEST, Groups, read_groups, read_manifest, write_groups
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

MODEL_FOLDER, RANKS_FILE = "model", "ranks.parquet"
CACHES = ("index", "speller", "signal/")
# Raise this when a cache's fields, or what is counted into them, change.
CACHE_VERSION = 1


def save_ranker(ranker: Ranker, folder: Path, like: Path | None = None) -> bool:
    """As `write_groups`."""
    return write_groups(folder, to_groups(ranker), MODEL, like)


def forgotten_in(folder: Path) -> Forgotten:
    """Return whom a folder's model has forgotten, even if its data files are damaged."""
    try:
        return Forgotten(frozenset(read_manifest(folder)["groups"]["forgotten"]["people"]["value"]))
    except (KeyError, TypeError):
        return NOBODY


def load_ranker(path: Path) -> Ranker:
    return from_groups(read_groups(find_model(path), MODEL))


def model_folder(path: Path) -> Path:
    """Return where the model of a saved model's or a run's path is, or would be."""
    is_run = not (path / MANIFEST).is_file() and (path / MODEL_FOLDER / MANIFEST).is_file()
    return path / MODEL_FOLDER if is_run else path


def find_model(path: Path) -> Path:
    """As `model_folder`, for a model that must be there."""
    if not ((folder := model_folder(path)) / MANIFEST).is_file():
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
        "reading": {"json": ranker.reading.as_json()},
        # As keys, they stand in the manifest itself.
        "forgotten": {"people": dict.fromkeys(sorted(ranker.histories.forgotten.digests))},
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
            "counted_by": _counted_by(),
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
    if groups["ranking"]["counted_by"] not in (None, _counted_by()):
        groups = {name: group for name, group in groups.items() if not name.startswith(CACHES)}
    ranker = _assembled(groups)
    return ranker if "speller" in groups else _recounted(ranker)


def _counted_by() -> str:
    return f"hypersar {CACHE_VERSION}, PyStemmer {Stemmer.version()}"


def _recounted(ranker: Ranker) -> Ranker:
    """Count the caches that are missing."""
    ranker = replace(ranker, keyphrases=ranker.keyphrases.gated(ranker.histories.votes))
    stored = {tag: signal for tag, signal in ranker.signals.items() if signal is not None}
    ranker = with_signals(
        ranker, ranker.signals, TextIndex.of(ranker.catalogue) if ranker.signals else None
    )
    return replace(ranker, signals=ranker.signals | stored)


def _assembled(groups: Groups) -> Ranker:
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
    log, forgotten = Log(users, catalogue, queries, **rows), groups["forgotten"]["people"]
    return Ranker(
        histories=Histories(log, trained, rejected, batches, Forgotten(frozenset(forgotten))),
        scorer=part("scorer", lambda tag, **fields: SCORERS[tag](**fields)),
        reader=QueryReader(
            part("vocabulary", Vocabulary),
            part("speller", Speller, index=part("index", TextIndex)) or Speller(),
            ranking["tolerant"],
            part("guesser", KeywordGuesser, embedder=embedder("embedder")),
        ),
        returns=ranking["returns"],
        signals={tag: part(f"signal/{tag}", SIGNALS[tag]) for tag in ranking["signals"]},
        blend=Blend(ranking["weights"], {kind: net for kind, net in networks.items() if net}),
        placer=part("placer", Placer, encoder=embedder("encoder")),
        keyphrases=part("keyphrases", Keyphrases),
        reading=Reading.from_json(groups["reading"]["json"]),
        about=groups["about"],
    )


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _own_tag(scorer: Any) -> str:
    kind = type(scorer)
    if "tag" not in vars(kind):
        raise HypersarError(f"{kind.__name__} needs a `tag` of its own, by which it is saved.")
    return kind.tag
