"""The versioned part of a saved model: its rows, its catalogue, and what was learned.

A change to any name here needs a step in `migrations`. What can be counted again is in `caches`.
"""

from typing import Any

import numpy as np
import pandas as pd

from hypersar.data.catalogue import Catalogue
from hypersar.data.events import EventTypes
from hypersar.data.forgotten import Forgotten
from hypersar.data.ids import Ids
from hypersar.data.log import ROW_FIELDS, Log
from hypersar.data.reading import Reading
from hypersar.data.variants import Variants
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reranker import KINDS, Reranker
from hypersar.signals.cold_start import ColdStartProjection
from hypersar.signals.history import Histories
from hypersar.signals.scorers.base import SCORERS, Scorer
from hypersar.signals.semantic import Semantic
from hypersar.signals.signal_set import SignalSet
from hypersar.storage.caches import cache_groups, with_caches
from hypersar.storage.container import Groups, fields_of
from hypersar.text.analyser import Analyser
from hypersar.text.embedders import restore_embedder
from hypersar.text.encodings import Encodings
from hypersar.text.features import OovProjection
from hypersar.text.keyphrases import Keyphrases
from hypersar.text.queries import QueryReader
from hypersar.text.spelling import Speller
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.errors import HypersarError

# The attributes that are saved of each part.
VOCABULARY = ("names", "counts", "phrases")
KEYPHRASES = ("names", "by_user", "by_item", "are_given")
RERANKER = ("names", "low", "high", "linear", "inner", "bias", "outer", "shrinkage")
OOV = ("mean", "projection", "offset")
COLD_START = ("idf", "slopes", "confidence")
ENCODINGS = ("centre", "levels", "scales")
ANALYSER = ("language", "rules", "html")


def to_groups(ranker: Ranker) -> Groups:
    reader, encodings = ranker.reader, ranker.encodings
    groups = _of_histories(ranker.histories) | {
        "about": ranker.about,
        "removed": {"items": dict.fromkeys(sorted(ranker.removed))},
        "reading": {"json": ranker.reading.as_json()},
        "analyser": _picked(ranker.analyser, ANALYSER),
        "vocabulary": _picked(reader.vocabulary, VOCABULARY),
        "keyphrases": _picked(ranker.keyphrases, KEYPHRASES),
        "ranking": {
            "shows_seen": ranker.shows_seen,
            "tolerant": reader.tolerant,
            "signals": list(ranker.signals.by_tag),
            "priors": ranker.priors,
            "can_be_trained": ranker.can_be_trained,
            "exact_up_to": ranker.exact_up_to,
        },
    }
    groups |= {f"reranker/{kind}": _picked(one, RERANKER) for kind, one in ranker.rerankers.items()}
    if ranker.scorer is not None:
        groups["scorer"] = fields_of(ranker.scorer) | {"tag": _own_tag(ranker.scorer)}
    if reader.oov is not None:
        groups |= {"oov": _picked(reader.oov, OOV), "embedder": reader.oov.embedder.state()}
    if ranker.cold_start is not None:
        groups["cold start"] = _picked(ranker.cold_start, COLD_START)
    if encodings is not None:
        groups |= {"encodings": _picked(encodings, ENCODINGS), "encoder": encodings.encoder.state()}
    return groups | cache_groups(ranker)


def from_groups(groups: Groups) -> Ranker:
    def part(name: str, kind: Any, **more: Any) -> Any:
        return kind(**groups[name], **more) if name in groups else None

    def embedder(name: str) -> Any:
        return restore_embedder(groups[name]) if name in groups else None

    ranking, oov = groups["ranking"], part("oov", OovProjection, embedder=embedder("embedder"))
    encodings = part("encodings", Encodings, encoder=embedder("encoder"))
    encoder = encodings.encoder if encodings and Semantic.tag in ranking["signals"] else None
    speller = Speller(analyser=part("analyser", Analyser))
    ranker = Ranker(
        histories=_histories(groups),
        scorer=part("scorer", lambda tag, **fields: SCORERS[tag](**fields)),
        reader=QueryReader(
            part("vocabulary", Vocabulary), speller, ranking["tolerant"], oov, encoder
        ),
        shows_seen=ranking["shows_seen"],
        signals=SignalSet(dict.fromkeys(ranking["signals"])),
        priors=ranking["priors"],
        rerankers={kind: one for kind in KINDS if (one := part(f"reranker/{kind}", Reranker))},
        cold_start=part("cold start", ColdStartProjection),
        encodings=encodings,
        keyphrases=part("keyphrases", Keyphrases),
        reading=Reading.from_json(groups["reading"]["json"]),
        can_be_trained=ranking["can_be_trained"],
        about=groups["about"],
        removed=frozenset(groups["removed"]["items"]),
        exact_up_to=ranking["exact_up_to"],
    )
    return with_caches(ranker, groups)


def _of_histories(histories: Histories) -> Groups:
    log, rejected, untraced = histories.log, histories.rejected, histories.untraced_searches
    return {
        "log": {
            "users": list(log.users.names),
            "items": list(log.items.names),
            "listed": log.catalogue.listed,
            "queries": list(log.queries),
            **_picked(log, (*ROW_FIELDS, "dated")),
            **_picked(histories, ("trained", "batches")),
        },
        "events": _picked(log.events, ("names", "target")),
        "columns": log.catalogue.columns,
        "units": {"by_attribute": log.catalogue.units},
        "variants": {"item": log.catalogue.variants.item, **log.catalogue.variants.columns},
        "rejected": {
            "users": rejected["user"].tolist(),
            "items": rejected["item"].tolist(),
            "times": rejected["time"].to_numpy(float),
        },
        "sign-ins": {
            "users": histories.sign_ins["user"].tolist(),
            "sessions": histories.sign_ins["session"].to_numpy(np.int64),
        },
        # As keys and numbers, these stand in the manifest itself.
        "forgotten": {
            "people": dict.fromkeys(sorted(histories.forgotten.digests)),
            "sessions": sorted(histories.forgotten.sessions),
        },
        "untraced": {
            "queries": list(untraced),
            "rows": np.array(list(untraced.values()), np.int64),
        },
    }


def _histories(groups: Groups) -> Histories:
    rows, untraced, forgotten = groups["log"], groups["untraced"], groups["forgotten"]
    users, items, times = (groups["rejected"][name] for name in ("users", "items", "times"))
    rejected = pd.DataFrame({"user": users, "item": items}, dtype=str).assign(time=times)
    sign_ins = groups["sign-ins"]
    log = Log(
        Ids(rows["users"]),
        _catalogue(groups),
        np.array(rows["queries"], dtype=object),
        **{name: rows[name] for name in (*ROW_FIELDS, "dated")},
        events=EventTypes(**groups["events"]),
    )
    return Histories(
        log,
        rows["trained"],
        rejected,
        rows["batches"],
        Forgotten(frozenset(forgotten["people"]), frozenset(forgotten["sessions"])),
        dict(zip(untraced["queries"], untraced["rows"].tolist(), strict=True)),
        pd.DataFrame({"user": sign_ins["users"]}, dtype=str).assign(session=sign_ins["sessions"]),
    )


def _catalogue(groups: Groups) -> Catalogue:
    rows, varying = groups["log"], dict(groups["variants"])
    units, variants = groups["units"]["by_attribute"], Variants(varying.pop("item"), varying)
    return Catalogue(Ids(rows["items"]), groups["columns"], rows["listed"], units, variants)


def _picked(value: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names}


def _own_tag(scorer: Scorer) -> str:
    kind = type(scorer)
    if "tag" not in vars(kind):
        raise HypersarError(f"{kind.__name__} needs a `tag` of its own, by which it is saved.")
    return kind.tag
