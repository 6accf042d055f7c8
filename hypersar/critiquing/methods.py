"""The critiquing methods by name."""

from hypersar.critiquing import latent
from hypersar.critiquing.base import Filter, Method
from hypersar.critiquing.evidence import Evidence
from hypersar.util.errors import HypersarError

METHODS: dict[str, type[Method]] = {
    "no critique": Method,
    "filter": Filter,
    "uac": latent.UniformAverage,
    "bac": latent.BalancedAverage,
    "llc-score": latent.ScoreOptimised,
    "llc-rank": latent.RankOptimised,
    "llc-rank-static": latent.StaticRankOptimised,
    "default": Evidence,
}


def method_named(name: str) -> type[Method]:
    if name not in METHODS:
        raise HypersarError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[name]
