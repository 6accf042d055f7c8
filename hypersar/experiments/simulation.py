"""Simulated users, each steering towards an item that they chose in the held-out rows."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from hypersar.ranking.pipeline import open_conversation
from hypersar.ranking.ranker import Ranker
from hypersar.ranking.request import Request
from hypersar.rules.critiques.base import Critique, Method, State
from hypersar.text.keyphrases import NONE, Keyphrases
from hypersar.util.errors import HypersarError
from hypersar.util.sparse import scale_rows

STYLES, SETTINGS = ("random", "pop", "diff"), ("plain", "hidden", "noisy")
CUTOFFS, ROUNDS, TARGETS_EACH = (1, 5, 10, 20), 10, 5
HIDDEN_SHARE, ERROR_RATE = 0.5, 0.1


@dataclass
class Simulation:
    """Every method meets the same targets and the same random draws.

    With `from_query`, the targets are search rows and each conversation starts from its query.
    """

    model: Ranker
    held_out: pd.DataFrame
    users: int
    seed: int = 0
    from_query: bool = False

    def __post_init__(self) -> None:
        counts = self.model.keyphrases.by_item
        if not counts.nnz:
            raise HypersarError(NONE)
        self._shares, self._usage = scale_rows(counts), counts.sum(axis=0)
        rows = self.held_out[~self.held_out["is_repeat"]]
        rows = rows[rows["is_search"]] if self.from_query else rows.assign(query="")
        rows = rows[["user", "item", "query"]].astype(str).sample(frac=1, random_state=self.seed)
        rows = rows.drop_duplicates(["user", "item"]).groupby("user").head(TARGETS_EACH)
        everyone = np.random.default_rng(self.seed).permutation(sorted(rows["user"].unique()))
        self.targets = rows[rows["user"].isin(everyone[: self.users])].sort_values(
            ["user", "query"]
        )
        if self.targets.empty:
            raise HypersarError("The run has no held-out rows to take as targets.")

    def visible(self, setting: str) -> Keyphrases:
        """Return the keyphrases as a method sees them. The simulated user always sees all."""
        keyphrases = self.model.keyphrases
        if setting != "hidden":
            return keyphrases
        counts = keyphrases.by_item.copy()
        counts.data *= np.random.default_rng(self.seed).random(counts.nnz) >= HIDDEN_SHARE
        counts.eliminate_zeros()
        return replace(keyphrases, by_item=counts)

    def run(
        self, method: Method, style: str, setting: str = "plain"
    ) -> list[dict[str, float | None]]:
        """Return success and length at each cut-off, averaged per user, with 95% intervals."""
        ranks, seconds = [], []
        for number, (state, target) in enumerate(self._openings()):
            draws = np.random.default_rng([self.seed, number]).random((ROUNDS, 2))
            path = [_rank(state.scores, target)]
            for slip, pick in draws:
                errs = setting == "noisy" and slip < ERROR_RATE
                if (
                    path[-1] == 1
                    or (keyphrase := self._choose(state, target, style, errs, pick)) is None
                ):
                    break
                start = time.perf_counter()
                state = method.step(state, Critique(keyphrase))
                seconds.append(time.perf_counter() - start)
                path.append(_rank(state.scores, target))
            ranks.append(path + path[-1:] * (ROUNDS + 1 - len(path)))
        round_ms = 1000 * float(np.median(seconds)) if seconds else None
        return [self._summary(np.array(ranks), n) | {"round_ms": round_ms} for n in CUTOFFS]

    def _openings(self) -> Iterator[tuple[State, int]]:
        for (user, query), items in self.targets.groupby(["user", "query"])["item"]:
            state = open_conversation(self.model, Request(user or None, query))[1]
            yield from ((state, self.model.items.number(item)) for item in items)

    def _choose(self, state: State, target: int, style: str, errs: bool, pick: float) -> int | None:
        wanted, fresh = self._shares_of(target), np.ones(len(self._usage), bool)
        fresh[[critique.keyphrase for critique in state.critiques]] = False
        if errs and len(wrong := np.flatnonzero(fresh & (wanted > 0))):
            return int(wrong[int(pick * len(wrong))])
        choices = np.flatnonzero(fresh if style == "diff" else fresh & (wanted == 0))
        if not len(choices):
            return None
        if style == "random":
            return int(choices[int(pick * len(choices))])
        choices = choices[np.argsort(-self._usage[choices], kind="stable")]
        if style == "pop":
            return int(choices[0])
        excess = self._shares_of(int(state.scores.argmax())) - wanted
        return int(choices[excess[choices].argmax()])

    def _shares_of(self, item: int) -> np.ndarray:
        span, shares = slice(*self._shares.indptr[item : item + 2]), np.zeros(len(self._usage))
        shares[self._shares.indices[span]] = self._shares.data[span]
        return shares

    def _summary(self, ranks: np.ndarray, cutoff: int) -> dict[str, float | None]:
        reached = ranks <= cutoff
        success = reached.any(axis=1)
        outcomes = {"success": success, "length": np.where(success, reached.argmax(axis=1), ROUNDS)}
        by_user = pd.DataFrame(outcomes).groupby(self.targets["user"].to_numpy()).mean()
        summary: dict[str, float | None] = {"n": cutoff}
        for name, values in by_user.items():
            half_width = stats.t.ppf(0.975, len(values) - 1) * values.sem()
            summary[name] = float(values.mean())
            summary[f"{name}_ci"] = float(half_width) if len(values) > 1 else None
        return summary


def _rank(scores: np.ndarray, item: int) -> float:
    score = scores[item]
    if score == -np.inf:
        return np.inf
    ahead = np.count_nonzero(scores[:item] >= score) + np.count_nonzero(scores[item:] > score)
    return 1 + int(ahead)
