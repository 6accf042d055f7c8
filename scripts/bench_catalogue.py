"""What 300,000 items with no rows cost the demo's plain log: python scripts/bench_catalogue.py"""

import tempfile
import timeit
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from common import HYPERSAR, Results, measured, measured_run
from generate_log import SYLLABLES

import hypersar
from hypersar.data.demo import FIRST_WORDS, generate_tastes
from hypersar.ranking.answers import rankings
from hypersar.ranking.pipeline import run_one
from hypersar.ranking.reasons import reasons
from hypersar.ranking.request import Request

MORE_ITEMS = 300_000


def more_items(items):
    """Each has the attributes of a real item, a word of a real title, and two made-up words."""
    rng, syllables = np.random.default_rng(0), np.array(SYLLABLES, object)
    first, second = (rng.choice(syllables, (3, MORE_ITEMS)).sum(axis=0) for _ in range(2))
    titles = rng.choice(FIRST_WORDS.split(), MORE_ITEMS).astype(object) + " " + first + " " + second
    more = items.sample(MORE_ITEMS, replace=True, random_state=0)
    return more.assign(item=[f"x{n}" for n in range(MORE_ITEMS)], title=titles)


def measure(folder, log, items):
    folder.mkdir()
    log.to_parquet(folder / "log.parquet")
    items.to_parquet(folder / "items.parquet")
    data = ["data=table", f"data.path={folder}/log.parquet", f"data.items={folder}/items.parquet"]
    cost, metrics = measured_run(folder / "run", *data)
    ask = [*HYPERSAR, "recommend", folder / "run", "--user=2"]
    plain, search = (
        median(measured(command)["seconds"] for _ in range(3))
        for command in (ask, [*ask, "--query=amber foxs"])
    )
    ranked = run_one(hypersar.load(folder / "run").ranker, Request("2", "jazz", k=100))
    explain = timeit.repeat(lambda: reasons(ranked, rankings(ranked)[0]), number=1, repeat=5)
    return {
        "items": f"{len(items):,}",
        **{f"{kind} R@10": 100 * metrics["test"][kind]["recall@10"] for kind in ("rec", "search")},
        "epoch s": median(metrics["timing"]["epoch_seconds"]),
        **cost,
        "recommend s": plain,
        "search s": search,
        "explain 100 s": median(explain),
    }


if __name__ == "__main__":
    (log, items), results = generate_tastes(), Results()
    with tempfile.TemporaryDirectory() as folder:
        results.add(measure(Path(folder) / "small", log, items))
        results.add(measure(Path(folder) / "large", log, pd.concat([items, more_items(items)])))
    results.show("A large catalogue", "recommend and search are whole commands.")
