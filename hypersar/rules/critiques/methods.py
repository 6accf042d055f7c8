"""The critiquing methods by name."""

from hypersar.rules.critiques import latent
from hypersar.rules.critiques.base import Filter, Method
from hypersar.rules.critiques.labels import ByLabels
from hypersar.signals.history import Histories
from hypersar.signals.scorers.base import Scorer
from hypersar.text.keyphrases import Keyphrases
from hypersar.util.errors import HypersarError

METHODS: dict[str, type[Method]] = {
    "no critique": Method,
    "filter": Filter,
    "uac": latent.UniformAverage,
    "bac": latent.BalancedAverage,
    "llc-score": latent.ScoreOptimised,
    "llc-rank": latent.RankOptimised,
    "llc-rank-static": latent.StaticRankOptimised,
    "default": ByLabels,
}


class Critiquers(dict[str, Method]):
    """A model's methods by name. Each is prepared when it is first asked for."""

    def __init__(self, scorer: Scorer | None, keyphrases: Keyphrases, histories: Histories) -> None:
        self._parts = scorer, keyphrases, histories

    def __missing__(self, name: str) -> Method:
        if name not in METHODS:
            raise HypersarError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
        return self.setdefault(name, METHODS[name](*self._parts))
