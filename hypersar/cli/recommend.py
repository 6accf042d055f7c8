"""`hypersar recommend`: rankings from a saved model."""

import argparse
import json
import logging
from pathlib import Path

from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.util.terminal import print_table

logger = logging.getLogger(__name__)
SINGLE = ("user", "query", "history", "dislike", "like", "allow", "deny", "similar", "json")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar recommend", description="Rank items.")
    parser.add_argument("run", type=Path, help="a run folder or a saved model")
    parser.add_argument("--user", help="a user's id")
    parser.add_argument("--query", default="", help="words to search by")
    for flag, name, purpose in (
        ("--history", "ITEM", "an item that this person chose"),
        ("--dislike", "K", "a keyphrase to see less of"),
        ("--like", "K", "a keyphrase to see more of"),
        ("--allow", "ITEM", "rank only the items given with this"),
        ("--deny", "ITEM", "never show this item"),
    ):
        parser.add_argument(
            flag, action="append", default=[], metavar=name, help=f"{purpose}; repeatable"
        )
    parser.add_argument("--similar", metavar="ITEM", help="list the items most like this one")
    parser.add_argument("-k", type=int, default=10, help="how many items (default 10)")
    parser.add_argument("--include-seen", action="store_true", help="keep items the person has")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--requests", type=Path, metavar="FILE", help="a table of user, query")
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help=".csv, .tsv, .jsonl or .parquet"
    )
    options = parser.parse_args(arguments)
    if (options.requests is None) != (options.output is None):
        parser.error("--requests and --output go together")
    if options.requests and (given := [name for name in SINGLE if getattr(options, name)]):
        parser.error(f"--{given[0]} is for a single ranking, not for --requests")
    if options.similar and any(getattr(options, name) for name in SINGLE[:5]):
        parser.error("--similar takes no user, query, history or critique")

    model = Ranker.load(options.run)
    if options.requests:
        from hypersar.api.batches import answer_file

        answer_file(model, options.requests, options.output, options.k, options.include_seen)
    else:
        _print_one(model, options)


def _print_one(model: Ranker, options: argparse.Namespace) -> None:
    request = Request(
        user=options.user,
        query=options.query,
        history=options.history,
        dislike=options.dislike,
        like=options.like,
        k=options.k,
        include_seen=options.include_seen,
        allow=options.allow or None,
        deny=options.deny,
    )
    ranking = model.neighbours(options.similar, request) if options.similar else model.rank(request)
    if options.json:
        print(json.dumps(ranking.to_dict()))
        return
    for remark in ranking.remarks():
        logger.info("%s", remark)
    rows = zip(ranking.items, ranking.titles, ranking.scores, strict=True)
    print_table(
        ["rank", "item", "title", "score", "keyphrases"],
        (
            [rank, item, title, f"{score:.3f}", ", ".join(model.keyphrases_of(item))]
            for rank, (item, title, score) in enumerate(rows, 1)
        ),
    )
