"""Put a trained model together with all that is counted or regressed around it."""

import numpy as np

from hypersar.models.base import Corpus
from hypersar.ranking.counting import with_cold_start, with_counts
from hypersar.ranking.indexing import with_item_index
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.reranker import Reranker
from hypersar.signals.base import SIGNALS
from hypersar.signals.cold_start import ColdStartProjection, meanings_of
from hypersar.signals.history import Histories
from hypersar.signals.scorers.base import Scorer
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.signals.scorers.dot import DotScorer
from hypersar.signals.signal_set import SignalSet
from hypersar.text.features import OovProjection
from hypersar.text.queries import QueryReader
from hypersar.text.spelling import Speller
from hypersar.training.fitting import Fitting
from hypersar.util.memory import release_memory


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
    histories = Histories(
        log, dataset.is_trained_on(log), forgotten=dataset.forgotten, sign_ins=dataset.sign_ins
    )
    cold_start = _cold_start(fitting, corpus, scorer)
    release_memory(len(log.items))
    if scorer is not None:
        scorer.learn_fold_in(corpus.seen)
    if corpus.items is not None and isinstance(scorer, DotScorer):
        scorer = scorer.spread(corpus.items, len(log.items))
    signals = SignalSet({SIGNALS[tag].tag: None for tag in fitting.signals})
    reader = _reader(fitting, corpus, scorer)
    embedder = features.embedder if features else reader.encoder
    ranker = Ranker(
        histories.rejecting(dataset.rejected_up_to(part)),
        scorer,
        reader,
        fitting.shows_seen,
        signals,
        _priors(fitting, signals, has_model=scorer is not None),
        rerankers,
        cold_start,
        fitting.encodings,
        reading=dataset.reading,
        exact_up_to=settings.exact_up_to,
        can_be_trained=fitting.model_class.learns,
        about={
            "model": settings.model_name,
            "recipe": settings.recipe_name,
            "emb": settings.emb.label if embedder else "random",
            "vectors": embedder.description if embedder else None,
            "data": settings.data.name,
            "rows": len(log),
            "device": str(fitting.epochs.processes.device.type),
        },
    )
    ranker = with_cold_start(ranker, np.flatnonzero(~histories.has_trained_rows), in_place=True)
    release_memory(len(log.items))
    ranker = with_counts(ranker, fitting.text_index() if signals else None)
    release_memory(len(log.items))
    return with_item_index(ranker)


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
    speller, encodings = Speller(analyser=fitting.analyser), fitting.encodings
    encoder = encodings.encoder if encodings else None
    return QueryReader(corpus.vocabulary, speller, text.correct_spelling, oov, encoder)


def _cold_start(
    fitting: Fitting, corpus: Corpus, scorer: Scorer | None
) -> ColdStartProjection | None:
    if corpus.content is None or corpus.items is None or not isinstance(scorer, CosineScorer):
        return None
    meanings = meanings_of(fitting.encodings, corpus.items)
    return ColdStartProjection.fit(corpus.content, meanings, scorer.items, corpus.popularity)
