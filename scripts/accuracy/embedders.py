"""What each embedder is worth, at layer 0 and as the semantic signal, and what it costs.

python -m scripts.accuracy.embedders OUT [TASK ...] [EMB ...]

Figures are on test rows. Each is saved as it ends, and one that OUT has already is not run again.
"""

import json
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np

import hypersar
from hypersar.data.log import Log
from hypersar.data.split import TEST, TRAIN, VALID
from hypersar.evaluation.held_out import evaluate
from hypersar.evaluation.statistics import paired_test
from hypersar.experiments.run import held_out_rows
from hypersar.text.embedders import build_embedder
from hypersar.training.allocator import own_process
from hypersar.util.files import atomic
from scripts.accuracy.logs import (
    Study,
    fit_frame,
    judged_queries,
    measured,
    searched,
    with_new_items,
)
from scripts.common import Results, fit, frames, settings_for

SMALL = ["fasttext", "minilm", "e5"]
EMBEDDERS = [*SMALL, "bert-base", "bert-large"]
USES = {"layer 0": "emb.semantic=false", "semantic": "emb.semantic=true"}
TIMED_ITEMS, TIMED_QUERIES = 256, 30
STUDY = Study("test", [])


def cranfield(*overrides):
    """NDCG@10 of a catalogue alone, which has no layer 0."""
    log, items = judged_queries("cranfield", "test")
    values = searched(fit_frame(STUDY, None, items, "hypersar", *overrides), log, "ndcg@10")[0]
    return values.to_numpy(), np.arange(len(values))


def bestbuy(*overrides):
    """MRR@5 of the searches whose query is new."""
    ranks = replayed(STUDY.dataset("bestbuy"), VALID, *overrides)
    return scored("mrr@5", ranks, ranks["is_new_query"].to_numpy())


def beauty(*overrides):
    """Recall@10 of new items. Order is what valid chooses there, and so is not tried each time."""
    dataset, of_new = with_new_items(STUDY.dataset("amazon-beauty"))
    ranks = replayed(dataset, TRAIN, "refit=false", "model.order=true", *overrides)
    return scored("recall@10", ranks, of_new)


def home_depot(*overrides):
    """Recall@10 with its log. Every test query is new."""
    return scored("recall@10", replayed(STUDY.dataset("home-depot"), VALID, *overrides))


def replayed(dataset, fitted_up_to, *overrides):
    return evaluate(fit(dataset, *overrides).ranker, held_out_rows(dataset, fitted_up_to, TEST))[0]


def scored(metric, ranks, chosen=slice(None)):
    _, (values,), people = measured("", metric, [ranks], chosen)
    return values, people


def cost(emb):
    """Time Home Depot's titles and queries, past every cache."""
    log, items = frames("home-depot")
    titles = items["title"].sample(2 * TIMED_ITEMS, random_state=0).tolist()
    catalogue = hypersar.fit(None, items=items[:5000], verbose=False).ranker.catalogue
    embedder = build_embedder(settings_for(f"emb={emb}").emb, Log(catalogue=catalogue), 0)
    documents = embedder.for_documents()
    seconds = [timed(documents.embed, sorted(titles[half::2], key=len)) for half in (0, 1)]
    queries = log["query"].drop_duplicates()[:TIMED_QUERIES]
    each = median(timed(embedder.embed, [query]) for query in queries)
    return {"titles a second": round(TIMED_ITEMS / seconds[1]), "ms a query": 1000 * each}


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def saved(path, work, *arguments):
    if not path.exists():
        result = json.dumps(work(*arguments), default=np.ndarray.tolist)
        with atomic(path) as draft:
            draft.write_text(result)
    return json.loads(path.read_text())


def compared(folder, task, embedders):
    """Yield a line for `random`, and for each embedder with its gains over that."""
    work, uses, allowed = TASKS[task]
    base, people = map(np.array, saved(folder / f"{task}-random.json", work, "emb=random"))
    yield {"task": task, "emb": "random", **dict.fromkeys(uses, f"{base.mean():.3f}")}
    for emb in (one for one in embedders if one in allowed):
        line = {"task": task, "emb": emb}
        for use in uses:
            path = folder / f"{task}-{emb}-{use.replace(' ', '')}.json"
            values = np.array(saved(path, work, f"emb={emb}", USES[use])[0])
            test = paired_test(values[None], base[None], people)
            gain = f"{test['difference']:+.3f} ± {test['95% half-width']:.3f}"
            line[use] = f"{values.mean():.3f} ({gain})"
        yield line


TASKS = {
    "cranfield": (cranfield, ["semantic"], EMBEDDERS),
    "bestbuy": (bestbuy, USES, EMBEDDERS),
    "beauty": (beauty, USES, EMBEDDERS),
    "home-depot": (home_depot, USES, SMALL),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - {*TASKS, "cost", *EMBEDDERS}:
        sys.exit(f"{__doc__}\nTASK: {', '.join(TASKS)}, cost. EMB: {', '.join(EMBEDDERS)}.")
    own_process()
    out, given, gains, costs = Path(sys.argv[1]), sys.argv[2:], Results(), Results()
    embedders = [name for name in EMBEDDERS if name in given] or EMBEDDERS
    tasks = [name for name in given if name not in EMBEDDERS] or [*TASKS, "cost"]
    for task in (name for name in tasks if name in TASKS):
        for line in compared(out, task, embedders):
            gains.add({"task": task, "emb": "", **dict.fromkeys(USES, "")} | line)
    for emb in embedders if "cost" in tasks else ():
        costs.add({"emb": emb, **saved(out / f"cost-{emb}.json", cost, emb)})
    if gains.lines:
        gains.show("Embedders", "Each gain is over emb=random, with its 95% interval.")
    if costs.lines:
        costs.show("Their cost")
