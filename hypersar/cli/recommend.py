"""`hypersar recommend`: rankings from a saved model."""

import argparse
import json
import logging
from dataclasses import replace
from pathlib import Path

from hypersar.api.arguments import shaped, who_asks
from hypersar.api.model import Model
from hypersar.cli.options import add_history
from hypersar.cli.steering import parse_with_rules, print_counts, rules_of
from hypersar.data.ids import as_id
from hypersar.ranking.request import Request
from hypersar.ranking.similar import similar
from hypersar.util.terminal import print_table

logger = logging.getLogger(__name__)
SINGLE = ("user", "query", "history", "dislike", "like", "similar", "json")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar recommend", description="Rank items.")
    parser.add_argument("run", type=Path, help="a run folder or a saved model")
    parser.add_argument("--user", help="a user's id")
    parser.add_argument("--query", default="", help="words to search by")
    add_history(parser)
    for flag, name, purpose in (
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
    parser.add_argument("--offset", type=int, default=0, metavar="N", help="skip the best N")
    parser.add_argument(
        "--include-seen",
        action=argparse.BooleanOptionalAction,
        help="keep items the person has (default: if the log's people come back to items)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--requests", type=Path, metavar="FILE", help="a table of user, query, history"
    )
    parser.add_argument("--all-users", action="store_true", help="as --requests, for every user")
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help=".csv, .tsv, .jsonl or .parquet"
    )
    parser.add_argument("--total", action="store_true", help="give --output a column of totals")
    options = parse_with_rules(parser, arguments)
    if bool(options.requests) + options.all_users != bool(options.output):
        parser.error("--output goes together with one of --requests and --all-users")
    if options.output and (given := [name for name in SINGLE if getattr(options, name)]):
        parser.error(f"--{given[0]} is for a single ranking, not for --requests")
    if options.similar and any(getattr(options, name) for name in SINGLE[:3]):
        parser.error("--similar takes no user, query or history")

    chosen = {name: getattr(options, name) for name in ("k", "include_seen", "deny", "offset")}
    chosen |= {"allow": options.allow or None, "total": options.total or not options.output}
    shape = Request(**shaped(**chosen, **rules_of(options)))
    model = Model.load(options.run)
    if options.output:
        from hypersar.api.batches import answer_file

        answer_file(model.ranker, options.requests, options.output, shape)
    else:
        _print_one(model, shape, options)


def _print_one(model: Model, shape: Request, options: argparse.Namespace) -> None:
    shape = replace(shape, dislike=options.dislike, like=options.like)
    if options.similar:
        ranking = similar(model.ranker, as_id(options.similar), shape)
    else:
        ranking = model.rank(
            replace(shape, **who_asks(options.user, options.query, options.history))
        )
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
            for rank, (item, title, score) in enumerate(rows, options.offset + 1)
        ),
    )
    print_counts(ranking)
