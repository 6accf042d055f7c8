"""Users who were not trained on: python scripts/newcomers.py [key=value ...]"""

import sys
from dataclasses import replace

import numpy as np
from common import Results, fit, load

from hypersar.ranking.request import Request

LEFT_OUT_SHARE = 0.1


def rec_hits(model, rows, request_of):
    names = rows.items.names
    tops = {user: model.rank(request_of(user)).items for user in np.unique(rows.user)}
    return 100 * np.mean([names[i] in tops[u] for u, i in zip(rows.user, rows.item, strict=True)])


def fold_in(dataset, part, whole, overrides):
    log = dataset.log
    is_new = np.random.default_rng(0).random(len(log.users)) < LEFT_OUT_SHARE
    stay = ~is_new[log.user]
    others = fit(replace(dataset, log=log.take(stay), part=dataset.part[stay]), *overrides)
    rows = log.take(~stay & (dataset.part == part) & ~log.is_search)
    trained = rec_hits(whole, rows, lambda user: Request(log.users.names[user], k=20))
    folded = rec_hits(
        others,
        rows,
        lambda user: Request(
            history=log.items.names[whole.ranker.histories.seen[[user]].indices], k=20
        ),
    )
    return {"trained rec H@20": trained, "folded in": folded, "kept %": 100 * folded / trained}


if __name__ == "__main__":
    dataset, part = load(*sys.argv[1:])
    model, results = fit(dataset, *sys.argv[1:]), Results()
    results.add(fold_in(dataset, part, model, sys.argv[1:]))
    results.show("Newcomers")
