"""What `diversity` gains and costs on online-retail.

python -m scripts.accuracy.diversity OUT valid|test

A near-twin is a result whose title shares at least half of all their words with one above it.
A model that OUT holds already is used again.
"""

import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import hypersar
from hypersar.data.split import TEST, VALID
from hypersar.evaluation.metrics import per_row
from hypersar.experiments.run import held_out_rows
from hypersar.ranking.answers import rank_many
from hypersar.ranking.request import Request
from hypersar.rules.steering import Steering
from hypersar.text.tokenise import words
from scripts.accuracy.logs import Study
from scripts.common import Results, fit

LEVELS, REQUESTS, COMMON_WORDS = (0, 0.1, 0.2, 0.3, 0.5, 1), 4000, 100


def likeness(rankings):
    """Return the near-twins of a page, and the mean Jaccard index of its pairs of titles."""
    twins, means = [], []
    for ranking in rankings:
        bags = [set(words(title)) for title in ranking.titles]
        pairs = [
            (n, len(a & b) / len(a | b)) for (_, a), (n, b) in combinations(enumerate(bags), 2)
        ]
        twins.append(len({n for n, shared in pairs if shared >= 0.5}))
        means.append(np.mean([shared for _, shared in pairs]))
    return np.mean(twins), np.mean(means)


def main(out, on):
    dataset, saved = Study(on, []).dataset("online-retail"), Path(out) / on
    if not saved.exists():
        fit(dataset).save(saved)
    ranker, replay = hypersar.load(saved).ranker, held_out_rows(dataset, VALID, TEST)
    numbers, results = replay.sample(REQUESTS), Results()
    rows = pd.DataFrame({"request": replay.request, "item": ranker.items.names[replay.rows.item]})
    rows = rows[rows["request"].isin(numbers)]
    common = pd.Series(ranker.catalogue.titles).str.lower().str.findall("[a-z]{4,}").explode()
    searches = [Request(query=word) for word in common.value_counts().index[:COMMON_WORDS]]
    for level in LEVELS:
        steering = Steering(diversity=level)
        recs, found = (
            rank_many(ranker, [replace(one, steering=steering) for one in requests])
            for requests in (replay.requests(numbers), searches)
        )
        place = {
            (number, item): place
            for number, ranking in zip(numbers, recs, strict=True)
            for place, item in enumerate(ranking.items, 1)
        }
        ranks = np.array([place.get(row, np.inf) for row in rows.itertuples(False, None)])
        line = {"diversity": str(level), "NDCG@10, %": 100 * per_row("ndcg@10", ranks).mean()}
        line |= zip(("near-twins", "likeness"), likeness(recs), strict=True)
        results.add(line | {"near-twins in a search": likeness(found)[0]})
    results.show("Diversity", f"{len(rows):,} {on} rows of {len(numbers):,} requests.")


if __name__ == "__main__":
    main(*sys.argv[1:])
