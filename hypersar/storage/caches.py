"""The part of a saved model that can be counted again: its indexes, speller and signals.

They are saved for a quick start, and have no migrations. If they were made by another version of
this code, of a text library or of a plug-in's signal, they are counted again as the model loads.
"""

import dataclasses
from dataclasses import replace
from importlib import metadata

from hypersar.ranking.counting import with_cold_start, with_counts
from hypersar.ranking.indexing import with_item_index
from hypersar.ranking.ranker import Ranker
from hypersar.signals.base import SIGNALS
from hypersar.signals.history import NO_ITEMS
from hypersar.signals.item_index import ItemIndex
from hypersar.signals.signal_set import SignalSet
from hypersar.storage.container import Groups, fields_of
from hypersar.text.index import TextIndex
from hypersar.text.spelling import Speller
from hypersar.util.vector_index import VectorIndex, can_use_faiss

# Raise this when what is counted into a cache changes.
VERSION = 7
# These decide how text is split and stemmed. `Stemmer.version()` is the same across releases.
TEXT_LIBRARIES = ("PyStemmer", "regex")
# What a cache refers to, and does not hold.
HELD_ELSEWHERE = ("analyser", "catalogue", "index")
VECTOR_INDEXES = ("vectors", "meanings")


def cache_groups(ranker: Ranker) -> Groups:
    groups = {f"signal/{signal.tag}": fields_of(signal) for signal in ranker.signals}
    for name, part in {"index": ranker.index, "speller": ranker.reader.speller}.items():
        if part is not None:
            groups[name] = {k: v for k, v in fields_of(part).items() if k not in HELD_ELSEWHERE}
    if (index := ranker.item_index) is not None:
        packed = {name: getattr(getattr(index, name), "packed", None) for name in VECTOR_INDEXES}
        groups["item index"] = fields_of(index) | packed
    return groups | {"caches": {"made_by": _made_by(ranker)}}


def with_caches(ranker: Ranker, groups: Groups) -> Ranker:
    """Complete a ranker that has only its versioned parts."""
    if groups.get("caches") != {"made_by": _made_by(ranker)}:
        return _counted_again(ranker)
    analyser = ranker.analyser
    index = TextIndex(analyser, ranker.catalogue, **groups["index"]) if "index" in groups else None
    signals = {
        tag: SIGNALS[tag](**groups[f"signal/{tag}"]) if f"signal/{tag}" in groups else None
        for tag in ranker.signals.by_tag
    }
    reader = replace(
        ranker.reader, speller=Speller(**groups["speller"], analyser=analyser, index=index)
    )
    ranker = replace(ranker, reader=reader, signals=SignalSet(signals))
    if not (stored := dict(groups.get("item index", {}))) or not can_use_faiss():
        return ranker
    stored |= {
        name: VectorIndex(stored[name]) for name in VECTOR_INDEXES if stored[name] is not None
    }
    return replace(ranker, item_index=ItemIndex(**stored))


def _made_by(ranker: Ranker) -> dict[str, object]:
    kinds = [TextIndex, Speller, *(SIGNALS[tag] for tag in ranker.signals.by_tag)]
    return {
        "version": VERSION,
        "libraries": {name: metadata.version(name) for name in TEXT_LIBRARIES},
        "fields": [" ".join(one.name for one in dataclasses.fields(kind)) for kind in kinds],
        "features": [feature.name for feature in ranker.signals.owners],
    }


def _counted_again(ranker: Ranker) -> Ranker:
    """This also brings two counts within the versioned parts up to date: which keyphrases enough
    people have used, and the popularity in the item vectors.
    """
    ranker = replace(ranker, keyphrases=ranker.keyphrases.gated(ranker.histories.votes))
    # A model with no signals ranks just as it was saved.
    ranker = with_counts(with_cold_start(ranker, NO_ITEMS) if ranker.signals else ranker)
    return with_item_index(ranker)
