"""`hypersar report`: tables, significance tests and plots over runs."""

import argparse
import logging
from pathlib import Path

from hypersar.cli.options import plot_file
from hypersar.experiments.report import formats, tables
from hypersar.experiments.report.groups import Group, choose, find_groups, require_one_split
from hypersar.experiments.report.plots import draw, panels
from hypersar.experiments.report.summary import summary
from hypersar.experiments.report.web_page import as_html
from hypersar.ranking.request import Request
from hypersar.util.files import atomic, write_text
from hypersar.util.terminal import print_table, printable

logger = logging.getLogger(__name__)
SUFFIXES = {".md": "markdown", ".csv": "csv", ".tex": "latex", ".html": "html"}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar report", description=__doc__)
    add = parser.add_argument
    add("folders", type=Path, nargs="+", metavar="PATH", help="runs, folders of them, or TREC runs")
    add("--against", metavar="ROW", help="a label, words of one, or a run (default: the first row)")
    add("--no-tests", action="store_true", help="only list the runs, which may differ in split")
    add(
        "--metric",
        action="append",
        help="recall@K, ndcg@K or mrr@K to test; the first also picks the best run",
    )
    add("--format", choices=["terminal", *SUFFIXES.values()], help="default: by --output's suffix")
    add("--output", type=Path, metavar="FILE", help=", ".join(SUFFIXES))
    add(
        "--plot",
        type=plot_file,
        metavar="FILE",
        help="accuracy and learning curves: .png, .svg or .pdf",
    )
    add("--user", help="also show this user's ranking by each run")
    add("--query", default="", help="also show this query's ranking by each run")
    add("-k", type=int, default=10, help="how many items those rankings have (default 10)")
    options = parser.parse_args(arguments)
    options.metric = list(dict.fromkeys(options.metric or ["recall@20", "ndcg@20"]))
    form = options.format or SUFFIXES.get(options.output and options.output.suffix.lower())
    if options.output and form in (None, "terminal"):
        parser.error(f"--output needs --format, or one of the suffixes {', '.join(SUFFIXES)}")

    groups, notes = find_groups(options.folders)
    against, tests = choose(groups, options.against), None
    if len(groups) > 1 and not options.no_tests:
        require_one_split(groups)
        tests = tables.tests(groups, against, options.metric)
    found = _tables(groups, against, tests, options)
    opening = [*summary(groups, options.metric[0], tests), *notes]
    for note in notes if form not in (None, "terminal") else ():
        logger.warning("%s", note)
    if options.plot:
        with atomic(options.plot) as draft:
            draft.write_bytes(draw(groups, options.metric[0], options.plot.suffix[1:]))
    if form in (None, "terminal"):
        print(*map(printable, opening), sep="\n\n", end="\n\n")
        for table in found:
            header, *lines = formats.cells(table)
            print_table(header, lines, table.title)
            print(printable(table.note), end="\n\n")
        return
    if form == "html":
        text = as_html(found, opening, panels(groups, options.metric[0]))
    elif form == "csv":
        text = formats.as_csv(found)
    else:
        text = getattr(formats, f"as_{form}")(found, opening)
    if options.output:
        write_text(options.output, text)
    else:
        print(text, end="")


def _tables(
    groups: list[Group], against: Group, tests: tables.Table | None, options: argparse.Namespace
) -> list[tables.Table]:
    found = [tables.accuracy(groups, kind, options.metric) for kind in tables.kinds(groups)]
    found += [tests] if tests else []
    found += [tables.as_trec_eval(groups), tables.by_slice(groups, against, options.metric[0])]
    ours = [group for group in groups if group.folders]
    found += [tables.signal_gains(ours), tables.cost(ours)]
    if options.user or options.query:
        found.append(tables.side_by_side(ours, Request(options.user, options.query, k=options.k)))
    return [table for table in found if len(table.frame)]
