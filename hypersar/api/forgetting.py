"""Take people out of a model: their ids, their rows, their vectors and the words only they used."""

import logging
import re
from dataclasses import replace

import numpy as np

from hypersar.data.forgotten import Forgotten
from hypersar.data.log import Log
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import UnknownIdError
from hypersar.text.attributes import content_keywords
from hypersar.text.embedders.cache import evict
from hypersar.text.queries import QueryReader
from hypersar.text.tokenise import keywords, normalise, words
from hypersar.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)
PADDED_NUMBER = re.compile(r"0*(\d+)(?:\.0*)?")


def warn_of_unknown(names: list[str], known: list[str], kind: str, action: str) -> None:
    """An id that the model lacks is no fault, unless the model has it in another spelling."""
    unknown = {_loosely(name): name for name in set(names).difference(known)}
    for other in known if unknown else ():
        if other and (name := unknown.get(_loosely(other))):
            raise UnknownIdError(
                f"The model has no {kind} {name!r} to {action}, but it has {other!r}. Ids are "
                "text, so give that spelling if it is the one meant. Nothing was changed."
            )
    if unknown:
        logger.warning("%d of the %ss to %s are not in the model.", len(unknown), kind, action)


def _loosely(name: str) -> str:
    return number[1] if (number := PADDED_NUMBER.fullmatch(name)) else normalise(name)


def forget_users(ranker: Ranker, forgotten: Forgotten) -> Ranker:
    """Signals and keyphrases are left for the caller to count again."""
    log, histories = ranker.log, ranker.histories
    users = np.flatnonzero(forgotten.covers(log.users.names))
    is_gone, kept = np.isin(log.user, users), log.without(users)
    rejected = {user: items for user, items in histories.rejected.items() if user not in forgotten}
    histories = replace(
        histories,
        log=kept,
        trained=histories.trained[~is_gone],
        rejected=rejected,
        forgotten=histories.forgotten | forgotten,
    )
    if not len(users):
        return replace(ranker, histories=histories)
    private = _keywords(log.take(is_gone)) - _keywords(kept)
    described = ranker.analyser.readable(log.catalogue)
    private -= {keyword for own in content_keywords(described) for keyword in own}
    evict(private)
    scorer = ranker.scorer and ranker.scorer.forgetting(users)
    return replace(
        ranker, histories=histories, scorer=scorer, reader=_without(ranker.reader, private)
    )


def _without(reader: QueryReader, private: set[str]) -> QueryReader:
    known = reader.vocabulary
    # A keyword keeps its number, on which the trained vectors depend, and loses its spelling.
    spelt = ["" if name in private else name for name in known.names]
    oov = reader.oov and replace(reader.oov, embedder=reader.oov.embedder.without(private))
    return replace(reader, vocabulary=Vocabulary(spelt, known.counts, known.phrases), oov=oov)


def _keywords(log: Log) -> set[str]:
    return {keyword for text in log.queries for keyword in keywords(words(text), phrases=True)}
