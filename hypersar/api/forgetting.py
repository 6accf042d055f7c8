"""Take people out of a model: their ids, their rows, their vectors and the words only they used."""

import logging
from dataclasses import replace

import numpy as np

from hypersar.data.log import Log
from hypersar.ranking.ranker import Ranker
from hypersar.signals.context import Histories
from hypersar.text.attributes import content_keywords
from hypersar.text.tokenise import keywords, words
from hypersar.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


def forget_users(ranker: Ranker, names: list[str]) -> Ranker:
    """Signals are left for the caller to count again."""
    log, rejected = ranker.log, ranker.histories.rejected
    if unknown := sum(log.users.number(name) < 0 and name not in rejected for name in names):
        logger.warning("%d of the users to forget are not in the model.", unknown)
    users = log.users.known(names)
    is_gone = np.isin(log.user, users)
    theirs, kept = log.take(is_gone), replace(log.take(~is_gone), users=log.users.without(users))
    private = _keywords(theirs) - _keywords(kept)
    private -= {keyword for own in content_keywords(log.catalogue) for keyword in own}
    reader, known = ranker.reader, ranker.reader.vocabulary
    # A keyword keeps its number, on which the trained vectors depend, and loses its spelling.
    spelt = ["" if name in private else name for name in known.names]
    guesser = reader.guesser and replace(
        reader.guesser, embedder=reader.guesser.embedder.without(private)
    )
    return replace(
        ranker,
        histories=Histories(
            kept,
            ranker.histories.trained[~is_gone],
            {user: items for user, items in rejected.items() if user not in names},
            ranker.histories.batches,
        ),
        scorer=ranker.scorer and ranker.scorer.forgetting(users),
        reader=replace(
            reader, vocabulary=Vocabulary(spelt, known.counts, known.phrases), guesser=guesser
        ),
        keyphrases=ranker.keyphrases.forgetting(theirs, users, private),
    )


def _keywords(log: Log) -> set[str]:
    return {keyword for text in log.queries for keyword in keywords(words(text), phrases=True)}
