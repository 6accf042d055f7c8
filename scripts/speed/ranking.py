"""Latency in process and over HTTP, then a load test.

python -m scripts.speed.ranking RUN [SECONDS]
"""

import http.client
import json
import sys
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import psutil

import hypersar
from hypersar.ranking.pipeline import open_conversation
from hypersar.ranking.request import Request
from hypersar.rules.critiques.base import Critique
from hypersar.util.top import top_k
from scripts.common import Results, serving

REQUESTS, BLOCK, CLIENTS, ROUNDS, BATCH = 1000, 50, 32, 10, 10_000


def ask(connection, body=None):
    if body is None:
        connection.request("GET", "/health")
    else:
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/recommend", json.dumps(body).encode(), headers)
    return connection.getresponse().read()


def latencies(model, connection):
    rng, items, names = (
        np.random.default_rng(0),
        model.item_vectors(),
        model.ranker.keyphrases.names,
    )
    users, queries = rng.choice(model.users.names, REQUESTS), rng.choice(names, REQUESTS).tolist()
    vectors = [model.context_vector(user) for user in users]
    disliked = [rng.choice(len(names), ROUNDS, replace=False).tolist() for _ in range(REQUESTS)]

    def rounds_of(name):
        """Return a job that plays conversations of ten rounds, a round and its top 10 a call."""
        method, states = model.ranker.critiquers[name], {}
        for first in range(0, REQUESTS, ROUNDS):
            states[first] = open_conversation(model.ranker, Request(users[first]))[1]

        def job(n):
            first = n - n % ROUNDS
            states[first] = method.step(states[first], Critique(disliked[first][n % ROUNDS]))
            top_k(states[first].scores, 10)

        return job

    jobs = {
        "bare NumPy product and argpartition": lambda n: np.argpartition(items @ vectors[n], -10)[
            -10:
        ],
        "rank": lambda n: model.rank(Request(users[n])),
        "rank, with a query": lambda n: model.rank(Request(users[n], queries[n])),
        "recommend (a DataFrame)": lambda n: model.recommend(users[n]),
        "recommend, with a query": lambda n: model.recommend(users[n], queries[n]),
        "a round of default": rounds_of("default"),
        "a round of llc-rank": rounds_of("llc-rank"),
        "GET /health": lambda n: ask(connection),
        "POST /recommend": lambda n: ask(connection, {"user": users[n]}),
        "POST /recommend, with a query": lambda n: ask(
            connection, {"user": users[n], "query": queries[n]}
        ),
    }
    times = {name: [] for name in jobs}
    # Jobs take turns, so that a slow spell of the machine falls on all alike.
    for first in range(0, REQUESTS, BLOCK):
        for name, job in jobs.items():
            # BLAS threads spin for a while after a product, and would hold up the other process.
            time.sleep(0.15 * (name in ("GET /health", next(iter(jobs)))))
            for n in range(first, first + BLOCK):
                start = time.perf_counter()
                job(n)
                times[name].append(1000 * (time.perf_counter() - start))
    results, bare = Results(), np.median(next(iter(times.values())))
    for name, taken in times.items():
        middle, slow = np.percentile(taken, [50, 99])
        results.add({"request": name, "median ms": middle, "p99 ms": slow, "× bare": middle / bare})
    results.show("Latency", f"Top 10 of {len(items):,} items; {REQUESTS} requests each.")


def batches(model):
    rng, items, results = np.random.default_rng(0), model.item_vectors(), Results()
    users, names = rng.choice(model.users.names, BATCH), model.ranker.keyphrases.names
    vectors = np.array([model.context_vector(user) for user in users])
    searches = pd.DataFrame({"user": users, "query": rng.choice(names, BATCH)})
    jobs = {
        "bare batched product and argpartition": lambda: [
            np.argpartition(part @ items.T, -10)[:, -10:] for part in np.array_split(vectors, 20)
        ],
        "recommend_many": lambda: model.recommend_many(searches[["user"]]),
        "recommend_many, with queries": lambda: model.recommend_many(searches),
    }
    seconds = np.median(
        [[timeit.timeit(job, number=1) for job in jobs.values()] for _ in range(3)], 0
    )
    for name, taken in zip(jobs, seconds, strict=True):
        results.add({"requests": name, "seconds": taken, "× bare": taken / seconds[0]})
    results.show("Batches", f"The top 10 for {BATCH:,} requests; the median of three.")


def load_test(model, port, server, seconds):
    rng, names = np.random.default_rng(1), model.ranker.keyphrases.names
    bodies = [
        {"user": user, "query": str(rng.choice(["", rng.choice(names)])), "dislike": names[: n % 3]}
        for n, user in enumerate(rng.choice(model.users.names, 200))
    ]
    expected = [model.rank(Request(**body)).items for body in bodies]
    end, memory = time.monotonic() + seconds, []

    def client(seed):
        right, picks = [], np.random.default_rng(seed)
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            while time.monotonic() < end:
                n = picks.integers(len(bodies))
                answer = json.loads(ask(connection, bodies[n])).get("items", [])
                right.append([item["item"] for item in answer] == expected[n])
        return right

    with ThreadPoolExecutor(CLIENTS) as pool:
        answers = pool.map(client, range(CLIENTS))
        for _ in range(6):
            time.sleep(seconds / 6)
            memory.append(f"{server.memory_info().rss / 1e6:.0f}")
        right = np.concatenate(list(answers))
    results = Results()
    results.add({"requests": len(right), "wrong": int((~right).sum()), "MB": ", ".join(memory)})
    results.show("Load", f"{CLIENTS} clients for {seconds:g} s, with memory at even intervals.")
    return right.all()


if __name__ == "__main__":
    model = hypersar.load(sys.argv[1])
    batches(model)
    with serving(sys.argv[1]) as running:
        port, server = running.port, psutil.Process(running.process.pid)
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            latencies(model, connection)
        if not load_test(model, port, server, float(sys.argv[2]) if sys.argv[2:] else 30):
            sys.exit("Some answers were wrong.")
