"""`hypersar critique`: a conversation in the terminal."""

import argparse
import logging
import sys
from pathlib import Path

from hypersar.api.conversation import Conversation
from hypersar.api.model import Model
from hypersar.cli.options import add_history
from hypersar.cli.steering import parse_with_rules, print_counts, rules_of
from hypersar.ranking.request import Ranking
from hypersar.rules.critiques.methods import METHODS
from hypersar.rules.critiques.typed import Typed, parse_critiques
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import print_table

logger = logging.getLogger(__name__)
HELP = "Type 'less KEYPHRASE', 'more KEYPHRASE' (several with commas between), 'undo' or 'quit'."


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar critique", description=HELP)
    parser.add_argument("run", type=Path, help="a run folder or a saved model")
    parser.add_argument("--user", help="a user's id")
    parser.add_argument("--query", default="", help="words to search by")
    add_history(parser)
    parser.add_argument("--method", choices=METHODS, default="default")
    parser.add_argument("-k", type=int, default=10, help="how many items (default 10)")
    options = parse_with_rules(parser, arguments)
    model = Model.load(options.run)
    conversation = model.converse(
        options.user,
        options.query,
        history=options.history,
        k=options.k,
        method=options.method,
        **rules_of(options),
    )
    print_counts(opening := Ranking([], [], [], **conversation.ranking().attrs))
    for remark in [*opening.remarks(), HELP]:
        logger.info("%s", remark)
    while True:
        _show(conversation)
        print("> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or line.strip().lower() in ("quit", "exit", "q"):
            return
        for typed in parse_critiques(line, model.ranker.keyphrases.has):
            try:
                _obey(conversation, typed)
            except HypersarError as error:
                logger.warning("%s", error)


def _obey(conversation: Conversation, typed: Typed) -> None:
    if typed.keyphrase.lower() == "undo":
        conversation.undo()
    elif not typed.keyphrase:
        raise HypersarError(HELP)
    else:
        # As in the paper, a bare keyphrase is rejected.
        conversation.critique(typed.keyphrase, like=bool(typed.liked))


def _show(conversation: Conversation) -> None:
    said = [
        f"{'more' if kind == 'like' else 'less'} {name}" for kind, name in conversation.critiques
    ]
    rows = (
        [row.Index + 1, row.item, row.title, ", ".join(row.keyphrases)]
        for row in conversation.ranking().itertuples()
    )
    print_table(["rank", "item", "title", "keyphrases"], rows, ", ".join(said))
