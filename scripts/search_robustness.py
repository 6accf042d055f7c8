"""Searches with unseen words, and with typos, for each embedder.

python scripts/search_robustness.py unseen [key=value ...]   trains a model for each embedder
python scripts/search_robustness.py typos RUN ...            uses finished runs
"""

import os
import string
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import Results, fit, load, score

import hypersar
from hypersar.api.hydra_config import to_settings
from hypersar.data.sources import load_dataset
from hypersar.data.split import TEST, VALID
from hypersar.experiments.folder import RunFolder
from hypersar.text.tokenise import words
from hypersar.text.vocabulary import Vocabulary
from hypersar.util.settings import TextSettings

EMBEDDERS = ("random", "fasttext", "bert-base", "bert-large")
COMMONEST, REMOVED, DRAWS, TYPO_LETTERS = 2000, 400, int(os.environ.get("DRAWS", 3)), 5


def hits(ranker, rows):
    return 100 * score(ranker, rows)["all"]["recall@20"]


def without_words(dataset, part, removed):
    """Delete words from the fitted rows' queries. A row left with none becomes a rec row."""
    log = dataset.log
    kept = [" ".join(word for word in words(text) if word not in removed) for text in log.queries]
    texts, numbers = np.unique(np.array([*kept, *log.queries], object), return_inverse=True)
    query = numbers[np.where(dataset.part < part, log.query, log.query + len(kept))]
    return replace(dataset, log=replace(log, queries=texts, query=query))


def unseen(overrides):
    dataset, part = load(*overrides)
    common = Vocabulary.from_log(dataset.up_to(part - 1), TextSettings(COMMONEST, 1, *[False] * 3))
    held_out, results = dataset.only(part), Results(Path("runs/unseen-words.json"))
    chosen = [text.removeprefix("emb=") for text in overrides if text.startswith("emb=")]
    for draw in range(DRAWS):
        removed = set(np.random.default_rng(draw).choice(common.names, REMOVED, replace=False))
        only = np.array([bool(text) and set(words(text)) <= removed for text in held_out.queries])
        rows = held_out.take(only[held_out.query])
        for emb in chosen or EMBEDDERS:
            ranker = fit(without_words(dataset, part, removed), *overrides, f"emb={emb}").ranker
            ignored, read = hits(ranker, replace(rows, query=0 * rows.query)), hits(ranker, rows)
            line = {"draw": draw, "emb": emb, "rows": len(rows), "query ignored": ignored}
            results.add(line | {"query read": read, "gain %": 100 * (read / ignored - 1)})
    results.show("Unseen words", "Search H@20, for each draw of the words to remove.")


def mistype(word, rng):
    """Insert, delete, replace or swap, at a random place."""
    typo = word
    while typo == word and sum(map(str.isalpha, word)) >= TYPO_LETTERS:
        at, letter = rng.integers(len(word)), rng.choice(list(string.ascii_lowercase))
        rest = word[at + 1 :]
        ends = [letter + word[at:], rest, letter + rest, rest[:1] + word[at] + rest[1:]]
        typo = word[:at] + ends[rng.integers(len(ends))]
    return typo


def typos(runs):
    results = Results(Path("runs/typos.json"))
    for run in runs:
        model, settings = hypersar.load(run), to_settings(RunFolder(Path(run)).read_config())
        rows = load_dataset(settings.data).only(TEST if settings.eval == "test" else VALID)
        rows, rng = rows.take(rows.is_search), np.random.default_rng(0)
        typed = [" ".join(mistype(w, rng) for w in words(rows.queries[q])) for q in rows.query]
        # Each row gets typos of its own.
        texts, query = np.unique(np.array(["", *typed], object), return_inverse=True)
        mistyped = replace(rows, queries=texts, query=query[1:])
        clean, helped = hits(model.ranker, rows), hits(model.ranker, mistyped)
        line = {"emb": model.about["emb"], "clean": clean, "typos": helped}
        results.add(line | {"kept %": 100 * helped / clean})
    results.show(
        "Typos", f"Search H@20 with one edit in each word of {TYPO_LETTERS} letters or more."
    )


if __name__ == "__main__":
    if sys.argv[1:2] not in (["unseen"], ["typos"]):
        sys.exit(__doc__)
    {"unseen": unseen, "typos": typos}[sys.argv[1]](sys.argv[2:])
