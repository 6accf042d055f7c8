"""Put a trained model together with all that is counted or regressed around it."""

from contextlib import nullcontext

import numpy as np

from hypersar.models.base import Corpus
from hypersar.ranking.counting import with_cold_start, with_counts
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reranker import Reranker
from hypersar.signals.base import SIGNALS
from hypersar.signals.cold_start import ColdStartProjection
from hypersar.signals.history import Histories
from hypersar.signals.scorers.base import Scorer
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.signals.scorers.dot import DotScorer
from hypersar.signals.signal_set import SignalSet
from hypersar.text.features import OovProjection
from hypersar.text.queries import QueryReader
from hypersar.training.fitting import Fitting

# A catalogue with no log is searched by its text, whatever the model.
SIGNALS_OF_A_CATALOGUE = ("text", "content", "popularity")


def assemble(
    fitting: Fitting,
    part: int,
    corpus: Corpus,
    scorer: Scorer | None,
    rerankers: dict[str, Reranker],
) -> Ranker:
    """Return a ranker of the parts up to `part`, on whose `corpus` the scorer was trained."""
    settings, dataset, features = fitting.settings, fitting.dataset, corpus.features
    log = dataset.up_to(part)
    histories = Histories(log, dataset.is_trained_on(log), forgotten=dataset.forgotten)
    if scorer is not None:
        scorer.learn_fold_in(histories.seen)
    signals = _signals(fitting)
    ranker = Ranker(
        histories.rejecting(dataset.rejected_up_to(part)),
        scorer,
        _reader(fitting, corpus, scorer),
        fitting.shows_seen,
        signals,
        _priors(fitting, signals, has_model=scorer is not None),
        rerankers,
        _cold_start(fitting, corpus, scorer),
        reading=dataset.reading,
        can_be_trained=fitting.model_class.learns,
        about={
            "model": settings.model_name,
            "recipe": settings.recipe_name,
            "emb": settings.emb.label if features else "random",
            "vectors": features.embedder.description if features else None,
            "data": settings.data.name,
            "rows": len(log),
            "device": str(fitting.epochs.processes.device.type),
        },
    )
    ranker = with_cold_start(ranker, np.setdiff1d(np.arange(len(log.items)), corpus.log.item))
    return with_counts(ranker, fitting.index if signals else None)


def _signals(fitting: Fitting) -> SignalSet:
    tags = [*fitting.model_class.signals, *fitting.settings.signals]
    tags += () if len(fitting.dataset.log) else SIGNALS_OF_A_CATALOGUE
    return SignalSet({SIGNALS[tag].tag: None for tag in tags})


def _priors(fitting: Fitting, signals: SignalSet, has_model: bool) -> dict[str, float]:
    declared = {one: one.prior + (0 if has_model else one.prior_alone) for one in signals.owners}
    priors = fitting.model_class.priors or declared
    return {feature.name: float(weight) for feature, weight in priors.items() if weight}


def _reader(fitting: Fitting, corpus: Corpus, scorer: Scorer | None) -> QueryReader:
    text, oov = fitting.settings.text, None
    if (
        text.embed_unseen
        and corpus.features
        and isinstance(scorer, DotScorer)
        and scorer.uses_query
    ):
        oov = OovProjection.fit(corpus.features, scorer.keywords, corpus.vocabulary.counts)
    return QueryReader(corpus.vocabulary, tolerant=text.correct_spelling, oov=oov)


def _cold_start(
    fitting: Fitting, corpus: Corpus, scorer: Scorer | None
) -> ColdStartProjection | None:
    if corpus.content is None or not isinstance(scorer, CosineScorer):
        return None
    embedder, trained = corpus.features and corpus.features.embedder, np.unique(corpus.log.item)
    encoder = embedder if embedder and embedder.reads_sentences else None
    parts = corpus.content, corpus.log.catalogue.titles, scorer.directions, corpus.popularity
    bags, titles, directions, people = (part[trained] for part in parts)
    with fitting.embedding() if encoder else nullcontext():
        return ColdStartProjection.fit(bags, titles, directions, people, encoder)
