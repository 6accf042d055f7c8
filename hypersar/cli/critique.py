"""`hypersar critique`: a conversation in the terminal."""

import argparse
import logging
import sys
from pathlib import Path

from hypersar.api.conversation import Conversation
from hypersar.api.model import Model
from hypersar.cli.options import add_history
from hypersar.ranking.filters import parse_where
from hypersar.ranking.request import Ranking
from hypersar.rules.critiques.methods import METHODS
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import print_table

logger = logging.getLogger(__name__)
HELP = "Type 'less KEYPHRASE', 'more KEYPHRASE' (several with commas between), 'undo' or 'quit'."
LIKES = {"more": True, "like": True, "less": False, "dislike": False, "not": False}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar critique", description=HELP)
    parser.add_argument("run", type=Path, help="a run folder or a saved model")
    parser.add_argument("--user", help="a user's id")
    parser.add_argument("--query", default="", help="words to search by")
    add_history(parser)
    parser.add_argument("--where", action="append", default=[], metavar="CONDITION")
    parser.add_argument("--method", choices=METHODS, default="default")
    parser.add_argument("-k", type=int, default=10, help="how many items (default 10)")
    options = parser.parse_args(arguments)
    conversation = Model.load(options.run).converse(
        options.user,
        options.query,
        history=options.history,
        k=options.k,
        method=options.method,
        where=parse_where(options.where),
    )
    for remark in [*Ranking([], [], [], **conversation.ranking().attrs).remarks(), HELP]:
        logger.info("%s", remark)
    while True:
        _show(conversation)
        print("> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or line.strip().lower() in ("quit", "exit", "q"):
            return
        for order in filter(str.strip, line.split(",")):
            try:
                _obey(conversation, order.strip())
            except HypersarError as error:
                logger.warning("%s", error)


def _obey(conversation: Conversation, order: str) -> None:
    verb, _, keyphrase = order.partition(" ")
    if order.lower() == "undo":
        conversation.undo()
    elif verb.lower() in LIKES and keyphrase:
        conversation.critique(keyphrase, like=LIKES[verb.lower()])
    else:
        # As in the paper, a bare keyphrase is rejected.
        conversation.dislike(order)


def _show(conversation: Conversation) -> None:
    said = [
        f"{'more' if kind == 'like' else 'less'} {name}" for kind, name in conversation.critiques
    ]
    rows = (
        [row.Index + 1, row.item, row.title, ", ".join(row.keyphrases)]
        for row in conversation.ranking().itertuples()
    )
    print_table(["rank", "item", "title", "keyphrases"], rows, ", ".join(said))
