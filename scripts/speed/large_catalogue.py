"""A million items beside 20,000.

python -m scripts.speed.large_catalogue OUT [ITEMS ROWS]

It fits a generated shop of each size, and times requests and updates through Python, the server and
the command. A fit that OUT holds already is used again.
"""

import http.client
import json
import shutil
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import psutil

import hypersar
from hypersar.api.model import Model
from hypersar.ranking.completion import Completer
from scripts.common import HYPERSAR, Results, measured, measured_run, serving
from scripts.generate.shop import generate

SMALL, LATER_ROWS, REQUESTS, BLOCK, SEED = (20_000, 60_000), 3000, 300, 50, 1


class Shop:
    def __init__(self, out, items, rows):
        self.folder = folder = out / str(items)
        self.run, cost = folder / "run", folder / "cost.json"
        if not cost.exists():
            folder.mkdir(parents=True)
            log, listed = generate(items, rows + LATER_ROWS, SEED)
            for name, frame in {"log": log[:rows], "later": log[rows:], "items": listed}.items():
                frame.to_parquet(folder / f"{name}.parquet")
            del log, listed
            data = [f"data.path={folder}/log.parquet", f"data.items={folder}/items.parquet"]
            cost.write_text(json.dumps(measured_run(self.run, "data=table", *data, "eval=none")[0]))
        self.fit, self.later = (
            json.loads(cost.read_text()),
            pd.read_parquet(folder / "later.parquet"),
        )

    def requests(self):
        """Return the bodies of each kind of request, as later rows of the log would make them."""
        rows = self.later[self.later["query"] != ""][:REQUESTS].astype(str).to_dict("records")
        wheres = [
            {"colour": "red"},
            {"price": {"max": 20}},
            {"colour": "pink", "price": {"min": 90}},
        ]
        searches = [{"user": row["user"], "query": row["query"]} for row in rows]
        recs = [{"user": row["user"]} for row in rows]

        def rules(n):
            boost = {"where": wheres[n % 3], "by": (2, 0.5, 100, 5)[n % 4]}
            return {"boost": [boost], "group_by": "brand", "facets": ["colour", "category"]}

        return {
            "a recommendation": recs,
            "a search": searches,
            "a filtered search": [one | {"where": wheres[n % 3]} for n, one in enumerate(searches)],
            **{
                f"{kind} with rules": [one | rules(n) for n, one in enumerate(bodies)]
                for kind, bodies in {"a recommendation": recs, "a search": searches}.items()
            },
            "a sorted search": [one | {"sort": "price"} for one in searches],
            "a diverse search": [one | {"diversity": 0.3} for one in searches],
            "similar": [{"item": row["item"]} for row in rows],
            "completion": [{"q": row["query"][: 2 + n % 12]} for n, row in enumerate(rows)],
        }


def in_python(model):
    complete = Completer.of_items(model.ranker)

    def ask(body):
        if "q" in body:
            return complete(body["q"])
        return (model.similar if "item" in body else model.recommend)(**body)["item"]

    return ask


def over_http(port):
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def ask(body):
        if "q" in body:
            connection.request("GET", f"/complete/titles?q={quote(body['q'])}")
        else:
            route = "/similar" if "item" in body else "/recommend"
            connection.request(
                "POST", route, json.dumps(body), {"Content-Type": "application/json"}
            )
        if (answer := connection.getresponse()).status != 200:
            sys.exit(answer.read())
        return answer.read()

    return ask


def medians(askers, bodies):
    """The sizes take turns, so that a slow spell of the machine falls on both alike."""
    times = [[] for _ in askers]
    for first in range(0, REQUESTS, BLOCK):
        for ask, own, taken in zip(askers, bodies, times, strict=True):
            for body in own[first : first + BLOCK]:
                start = time.perf_counter()
                ask(body)
                taken.append(1000 * (time.perf_counter() - start))
    return [float(np.median(taken)) for taken in times]


def requests(shops):
    models, results = [hypersar.load(shop.run) for shop in shops], Results()
    exact = Model(replace(models[1].ranker, item_index=None))
    direct, scan = list(map(in_python, models)), in_python(exact)
    bodies = [shop.requests() for shop in shops]
    with ExitStack() as stack:
        ports = [stack.enter_context(serving(shop.run)).port for shop in shops]
        for kind in bodies[0]:
            own, line = [one[kind] for one in bodies], {"request": kind}
            for way, askers in {"Python": direct, "HTTP": list(map(over_http, ports))}.items():
                small, large = medians(askers, own)
                line |= {
                    f"{way}, small ms": small,
                    f"{way}, large ms": large,
                    f"{way} ×": large / small,
                }
            pairs = [({*scan(body)}, {*direct[1](body)}) for body in own[1]]
            same = sum(len(wanted & got) for wanted, got in pairs) / sum(
                len(one[0]) for one in pairs
            )
            results.add(line | {"% as exact": 100 * same})
    figures = [one.evaluate(shops[1].later)["all"]["ndcg@10"] for one in (models[1], exact)]
    index = models[1].ranker.item_index
    note = "NDCG@10 of later rows: {:.4f} from the index, {:.4f} exactly.".format(*figures)
    results.show(
        "Requests", f"{note} At the fit: {index.recall=}, {index.probes=}, {index.nominees=}."
    )


def commands(shop):
    folder, live = shop.folder, shop.folder / "live"
    shutil.rmtree(live, ignore_errors=True)
    shutil.copytree(shop.run / "model", live)
    for part in (0, 1):
        shop.later[100 * part :][:100].to_parquet(folder / f"rows{part}.parquet")
    last = f"p{len(pd.read_parquet(folder / 'items.parquet', columns=['price'])) - 1}"
    changes = {
        "warm-up": {"item": [last], "price": [500]},
        "price": {"item": [last], "price": [1.5]},
        "new": {"item": ["new"], "title": ["Quokka lamp"]},
    }
    for name, change in changes.items():
        pd.DataFrame(change).to_parquet(folder / f"{name}.parquet")
    jobs = {
        "warm-up": [
            "update",
            f"--rows={folder}/rows0.parquet",
            f"--items={folder}/warm-up.parquet",
        ],
        "100 rows and a price": [
            "update",
            f"--rows={folder}/rows1.parquet",
            f"--items={folder}/price.parquet",
        ],
        "a new item": ["update", f"--items={folder}/new.parquet"],
        "a search": ["recommend", "--user=1", "--query=red lamp"],
    }
    for name, (command, *arguments) in jobs.items():
        before = {path.name for path in live.iterdir()}
        cost = measured([*HYPERSAR, command, live, *arguments])
        written = sum(path.stat().st_size for path in live.iterdir() if path.name not in before)
        share = {"% of the fit": 100 * cost["seconds"] / shop.fit["seconds"]}
        if name != "warm-up":
            yield {"command": name, **cost, **share, "MB written": written / 1e6}


def memory_of_workers(shop):
    """Return what one worker takes, and what two do, in GB. Shared pages count once."""
    for workers in (1, 2):
        with serving(shop.run, f"--workers={workers}") as server:
            parent = psutil.Process(server.process.pid)
            yield sum(one.memory_full_info().pss for one in [parent, *parent.children()]) / 1e9


def main(out, items=1_000_000, rows=600_000):
    shops, results = (
        [Shop(Path(out), *size) for size in (SMALL, (int(items), int(rows)))],
        Results(),
    )
    for shop in shops:
        for line in [{"command": "the fit", **shop.fit}, *commands(shop)]:
            results.add({"items": shop.folder.name, **line})
    memory = "Serving the large one takes {:.2f} GB, or {:.2f} GB with two workers."
    results.show("Whole commands", memory.format(*memory_of_workers(shops[1])))
    requests(shops)


if __name__ == "__main__":
    main(*sys.argv[1:])
