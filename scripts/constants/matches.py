"""Fit the probabilities behind `matches`, on valid queries.

python -m scripts.constants.matches

An item answers a query if it was judged or chosen for it. It does not if it merely shares a word,
and nor do the best results for a query that the collection has no answer to: another collection's,
or one about the half of its documents that were taken out.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import hypersar
from hypersar.ranking.batching import in_batches
from hypersar.ranking.pipeline import run
from hypersar.ranking.request import Request
from hypersar.signals.text import COVERAGE
from scripts.accuracy.logs import judged_queries
from scripts.common import Results, frames

QUERIES, PAGE = 300, 10
# Of the results that are shown, most are for queries that have an answer.
SHARES = {"answer": 0.6, "stray": 0.28, "foreign": 0.1, "taken out": 0.02}
# Each collection's language and encoder, and whose queries it cannot answer.
COLLECTIONS = {
    "bestbuy": ("en", "minilm", "home-depot"),
    "home-depot": ("en", "e5", "bestbuy"),
    "cranfield": ("en", "minilm", "home-depot"),
    "xquad-de": ("de", "multilingual", None),
    "xquad-ru": ("ru", "multilingual", None),
    "xquad-th": ("en", "multilingual", None),
}


def valid_rows(name):
    if name != "bestbuy":
        return judged_queries(name, "valid")
    log, items = frames(name)
    return log[log["time"] < log["time"].median()], items


def inputs_of(signals, batch, hits, items):
    """Return what each signal's MATCH_WEIGHTS multiply, [B, C, inputs]."""
    coverage = hits[COVERAGE].at(items)
    best, one_word, unknown = (own[:, None] for own in signals["text"].match_inputs(batch, hits))
    by_words = np.broadcast_arrays(coverage, coverage / best, coverage > one_word, unknown)
    by_meaning = signals["semantic"].closeness(batch).at(items)
    return {"text": np.dstack(by_words), "semantic": by_meaning[..., None]}


def cases(ranker, log, unanswered=None):
    """Yield the kind of each case, its place on the page, and each signal's inputs."""
    relevant = log.groupby("query")["item"].agg(set)
    relevant, rng = relevant.sample(frac=1, random_state=0)[:QUERIES], np.random.default_rng(0)
    requests = [Request(query=text) for text in relevant.index]
    for ranked in in_batches(ranker, requests, lambda asked: run(ranker, asked)):
        batch, hits = ranked.asked.batch, ranked.candidates.hits
        if not batch.is_search:
            continue
        coverage = hits[COVERAGE].everywhere()
        sharing = (coverage.columns_of(row) for row in range(len(batch)))
        strays = [[rng.choice(own) if len(own) else 0] for own in sharing]
        items = np.hstack([ranked.top(PAGE)[0], strays])
        inputs = inputs_of(ranker.signals.by_tag, batch, hits, items)
        for (row, place), item in np.ndenumerate(items):
            is_right = ranker.items.names[item] in relevant[ranked.asked.requests[row].query]
            kind = "answer" if is_right else "stray" if place == PAGE else None
            if kind := (unanswered if place == 0 else None) if unanswered else kind:
                yield {"kind": kind, "place": place} | {k: v[row, place] for k, v in inputs.items()}


def collected(name, language, emb, foreign):
    log, items = valid_rows(name)
    if foreign is None:
        items = items[: len(items) // 2]
        is_kept = log["item"].isin(items["item"])
        log, unanswered = log[is_kept], log[~is_kept]
    else:
        unanswered = valid_rows(foreign)[0]
    settings = {"text.language": language}
    ranker = hypersar.fit(None, items=items, emb=emb, settings=settings, verbose=False).ranker
    kind = "foreign" if foreign else "taken out"
    found = pd.DataFrame([*cases(ranker, log), *cases(ranker, unanswered, kind)])
    weights = found["kind"].map(SHARES) / found.groupby("kind")["kind"].transform("size")
    return found.assign(collection=name, weight=weights)


if __name__ == "__main__":
    every = pd.concat([collected(name, *how) for name, how in COLLECTIONS.items()])
    results, every["matches"] = Results(), False
    for tag in ("text", "semantic"):
        inputs, is_answer = np.stack(every[tag]), every["kind"] == "answer"
        # A signal decides only where those before it see no match.
        is_open = every["weight"] * ~every["matches"]
        fitted = LogisticRegression(C=np.inf).fit(inputs, is_answer, 100 * is_open)
        weights = np.append(fitted.intercept_, fitted.coef_).astype(float).round(1)
        print(f"signals/{tag}.py: MATCH_WEIGHTS = {tuple(weights.tolist())}")
        every["matches"] |= fitted.predict(inputs)
        shown = every[(every["kind"] != "answer") | (every["place"] == 0)]
        for name, own in shown.groupby("collection", sort=False):
            shares = 100 * own.groupby("kind")["matches"].mean()
            shares = shares.rename({"foreign": "no answer", "taken out": "no answer"}).sort_index()
            results.add({"up to": tag, "collection": name, **shares})
    results.show("Matches", "In %, of right first results, best results of no answer, and strays.")
