"""The defaults on each kind of log: python scripts/logs.py OUT [NAME ...] [key=value ...]

Each NAME is a folder of $HYPERSAR_DATA. "alone" is the same saved model with no signals.
"""

import sys
from dataclasses import replace
from pathlib import Path

from common import Results, load, measured_run, table_overrides

import hypersar
from hypersar.data.split import TEST, TRAIN, VALID
from hypersar.evaluation.held_out import evaluate
from hypersar.experiments.run import held_out_rows
from hypersar.ranking.blend import Blend

# Each log's usual measures. The published sequence figures never train on valid rows.
LOGS = {
    "bestbuy": ("all", ["mrr@5"], True),
    "home-depot": ("all", ["recall@10"], True),
    "amazon-beauty": ("all", ["recall@10", "ndcg@10"], False),
    "ml-1m": ("all", ["recall@10", "ndcg@10"], False),
    "tafeng": ("all", ["recall@10"], True),
    "gowalla": ("by_user", ["recall@20"], True),
}


def measure(name, out, overrides):
    (rows, measures, refit), data = LOGS[name], table_overrides(name)
    cost, metrics = measured_run(out / name, *data, f"refit={refit}", *overrides)
    alone = replace(hypersar.load(out / name).ranker, signals={}, blend=Blend())
    replay = held_out_rows(load(*data)[0], VALID if refit else TRAIN, TEST)
    summaries = {
        "default": metrics["test"],
        "alone": evaluate(alone, replay)[1],
        "counts": metrics["counts"],
    }
    figures = {
        label: " / ".join(f"{summary[rows][measure]:.4f}" for measure in measures)
        for label, summary in summaries.items()
    }
    return {"log": name, "measure": " / ".join(measures), **figures, **cost}


if __name__ == "__main__":
    out, given = Path(sys.argv[1]), sys.argv[2:]
    results = Results(out / "results.json")
    for name in [text for text in given if "=" not in text] or LOGS:
        results.add(measure(name, out, [text for text in given if "=" in text]))
    results.show("Logs", "On test rows.")
