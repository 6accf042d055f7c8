"""The few settings that tell runs apart, for a report's rows and the page's headings."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd

from hypersar.experiments.folder import INCIDENTAL

NAMES = ("model", "recipe", "emb", "data", "eval")
# A setting is compared among the runs that agree in the choices that bring it with them.
BROUGHT_BY = {"model.": ("model", "recipe"), "emb.": ("emb",), "data.": ("data",)}
BROUGHT_BY |= {"model": (), "recipe": (), "emb": ("model",), "data": (), "eval": ()}


def flat(nested: dict[str, Any], separator: str = ".") -> dict[str, Any]:
    """Return a nested dict's leaves, by their paths."""
    return pd.json_normalize(nested, sep=separator).to_dict("records")[0] if nested else {}


def settings_of(config: dict[str, Any], about: dict[str, Any]) -> dict[str, Any]:
    """Flatten a run's config, which a saved model lacks, with the most telling keys first."""
    unused = (*INCIDENTAL, "recipe_name", *(() if about["vectors"] else ("emb.",)))
    used = {key: value for key, value in flat(config).items() if not key.startswith(unused)}
    known = used | about
    if used.get("data.path"):
        known["data"] = PurePath(used["data.path"]).name
    of_model = {key: value for key, value in used.items() if key.startswith("model.")}
    return {key: known[key] for key in NAMES if key in known} | of_model | used


def differences(own: dict[str, Any], runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return those of a run's `own` settings in which one like it, among `runs`, differs."""

    def differs(key: str) -> bool:
        choices = BROUGHT_BY.get("".join(key.partition(".")[:2]), BROUGHT_BY["model."])
        alike = (run for run in runs if all(run[name] == own[name] for name in choices))
        return any(run.get(key, own[key]) != own[key] for run in alike)

    return {key: value for key, value in own.items() if differs(key)}


def distinct_names(folders: Sequence[PurePath]) -> list[str]:
    """Return the ends of some paths, as short as tells them apart."""
    parts = 1
    while len({folder.parts[-parts:] for folder in folders}) < len(set(folders)):
        parts += 1
    return [PurePath(*folder.parts[-parts:]).as_posix() for folder in folders]
