"""Take people out of a model: their ids, their rows, their vectors and the words only they used."""

import logging
import re
from collections.abc import Iterable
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
    """Erase people and their sessions. The caller counts the signals and keyphrases again."""
    log, histories = ranker.log, ranker.histories
    users, forgotten = histories.users_of(histories.forgotten | forgotten)
    is_gone, kept = np.isin(log.user, users), log.without(users)
    histories = replace(
        histories,
        log=kept,
        trained=histories.trained[~is_gone],
        rejected=forgotten.removed_from(histories.rejected),
        sign_ins=forgotten.removed_from(histories.sign_ins),
        forgotten=forgotten,
    )
    if not len(users):
        return replace(ranker, histories=histories)
    untraced = _private_untraced(ranker, kept)
    private = (_keywords(log.take(is_gone).queries) | untraced) - _keywords(kept.queries)
    described = ranker.analyser.readable(log.catalogue)
    private -= {keyword for own in content_keywords(described) for keyword in own}
    evict(private)
    searches = {text: n for text, n in histories.untraced_searches.items() if text not in private}
    return replace(
        ranker,
        histories=replace(histories, untraced_searches=searches),
        scorer=ranker.scorer and ranker.scorer.forgetting(users),
        reader=_without(ranker.reader, private),
    )


def _private_untraced(ranker: Ranker, kept: Log) -> set[str]:
    """Return the words whose rows are not held, but for those of the keyphrases that are shared.

    Nothing tells who typed them, so any of them may be the forgotten person's.
    """
    if not (untraced := ranker.histories.untraced_searches):
        return set()
    shared = ranker.keyphrases.recounted(ranker.log, kept).gated(kept).names
    return untraced.keys() - _keywords(shared)


def _without(reader: QueryReader, private: set[str]) -> QueryReader:
    known = reader.vocabulary
    # A keyword keeps its number, on which the trained vectors depend, and loses its spelling.
    spelt = ["" if name in private else name for name in known.names]
    oov = reader.oov and replace(reader.oov, embedder=reader.oov.embedder.without(private))
    return replace(reader, vocabulary=Vocabulary(spelt, known.counts, known.phrases), oov=oov)


def _keywords(texts: Iterable[str]) -> set[str]:
    return {keyword for text in texts for keyword in keywords(words(text), phrases=True)}
