"""`hypersar simulate`: the critiquing experiment."""

import argparse
import itertools
import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hypersar.cli.options import plot_file
from hypersar.experiments.folder import RunFolder
from hypersar.experiments.simulation import CUTOFFS, SETTINGS, STYLES, Simulation
from hypersar.experiments.simulation_plot import plot_simulation
from hypersar.rules.critiques.latent import Latent, RankOptimised, ScoreOptimised
from hypersar.rules.critiques.methods import METHODS
from hypersar.storage.model_folder import load_ranker
from hypersar.util.errors import HypersarError
from hypersar.util.terminal import print_table

logger = logging.getLogger(__name__)
ALWAYS = ("no critique", "filter")
TIMED_K, TIMED_USERS = (5, 10, 20, 50, 100, 200), 10


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hypersar simulate", description=__doc__)
    parser.add_argument("run", type=Path, help="a run folder with held-out rows")
    parser.add_argument("--method", action="append", choices=METHODS, help="default: all")
    parser.add_argument("--style", action="append", choices=STYLES, help="default: all")
    parser.add_argument("--setting", action="append", choices=SETTINGS, help="default: plain")
    parser.add_argument("--users", type=int, default=300, help="how many to sample (default 300)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--from-query", action="store_true", help="start from the target's query")
    parser.add_argument("--timing", action="store_true", help="also time the LP methods against K")
    parser.add_argument(
        "--plot", type=plot_file, metavar="FILE", help="draw the results: .png, .svg or .pdf"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args(arguments)
    if options.users < 1 or options.seed < 0:
        parser.error("--users must be at least 1, and --seed at least 0")

    model, run = load_ranker(options.run), RunFolder(options.run)
    if not run.ranks.is_file():
        raise HypersarError(f"{options.run} has no held-out rows. Train with eval=test or valid.")
    held_out = run.read_ranks()
    simulation = Simulation(model, held_out, options.users, options.seed, options.from_query)
    results = _results(simulation, options)
    timings = pd.DataFrame(_timings(simulation) if options.timing else [])
    if options.json:
        print(json.dumps(results))
        for row in timings.itertuples():
            logger.info("%s at K=%d: %.3f ms a round", row.method, row.K, row.round_ms)
    else:
        _print(pd.DataFrame(results))
        if options.timing:
            print_table(
                ["method", "K", "ms a round"], timings.round(3).to_numpy(), "Time against K"
            )
    if options.plot:
        plot_simulation(pd.DataFrame(results), timings, options.plot)


def _results(simulation: Simulation, options: argparse.Namespace) -> list[dict[str, Any]]:
    scorer, results = simulation.model.scorer, []
    is_dot = getattr(scorer, "is_dot_product", False)
    usable = [name for name in METHODS if is_dot or not issubclass(METHODS[name], Latent)]
    names = dict.fromkeys([*ALWAYS, *(options.method or usable)])
    for setting, name in itertools.product(dict.fromkeys(options.setting or ["plain"]), names):
        method = METHODS[name](scorer, simulation.visible(setting), simulation.model.histories)
        for style in dict.fromkeys(options.style or STYLES):
            logger.info("%s, %s, %s", setting, name, style)
            labels = {"method": name, "style": style, "setting": setting}
            results += [labels | row for row in simulation.run(method, style, setting)]
    return results


def _timings(simulation: Simulation) -> list[dict[str, Any]]:
    few, model, timings = replace(simulation, users=TIMED_USERS), simulation.model, []
    for name, kind in (("llc-score", ScoreOptimised), ("llc-rank", RankOptimised)):
        method = kind(model.scorer, model.keyphrases, model.histories)
        for method.top in TIMED_K:
            timings.append(
                {
                    "method": name,
                    "K": method.top,
                    "round_ms": few.run(method, "diff")[0]["round_ms"],
                }
            )
    return timings


def _print(results: pd.DataFrame) -> None:
    def cells(rows: pd.DataFrame, measure: str, digits: int) -> list[str]:
        pairs = zip(rows[measure], rows[f"{measure}_ci"].astype(float), strict=True)
        return [f"{mean:.{digits}f} ± {error:.{digits}f}" for mean, error in pairs]

    header = [f"{measure}@{n}" for measure in ("success", "length") for n in CUTOFFS]
    for (setting, style), panel in results.groupby(["setting", "style"], sort=False):
        lines = [
            [
                name,
                *cells(rows, "success", 3),
                *cells(rows, "length", 2),
                f"{rows['round_ms'].astype(float).max():.2f}",
            ]
            for name, rows in panel.groupby("method", sort=False)
        ]
        print_table(["method", *header, "ms a round"], lines, f"Style {style}, {setting}")
