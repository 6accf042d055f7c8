"""Fit the blend on valid rows, by a softmax over each request's candidates."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hypersar.data.log import Log
from hypersar.evaluation.metrics import per_row
from hypersar.evaluation.replay import Replay
from hypersar.ranking.blend import KINDS, OF_THE_BEST, Network
from hypersar.ranking.ranker import Ranker
from hypersar.training.examples import (
    MOST_REQUESTS,
    Examples,
    name_examples,
    unseen_word_examples,
    valid_examples,
)
from hypersar.training.snapshots import snapshots

HIDDEN, LEARNING_RATE, BATCH = 32, 0.01, 128
WEIGHT_DECAY = {"rec": 1.0, "search": 0.3}
CHECK_EVERY, PATIENCE, MOST_STEPS, AVERAGED_STEPS = 25, 4, 1200, 30
MOST_EPOCHS, FEWEST_STEPS, STRANGER_EVERY = 30, 100, 20
CHECKED_SHARE, FEWEST_EXAMPLES, SAMPLED_REQUESTS = 0.15, 100, 1000


def learn_blend(
    ranker: Ranker, known: Log, is_valid: np.ndarray
) -> tuple[dict[str, Network], dict[str, Any]]:
    """Return a network for each kind that valid has enough of, and what each signal adds to it.

    `known` has the rows that the ranker was fitted on, and those that are valid.
    """
    networks, gains, views = {}, {}, list(snapshots(ranker, known, is_valid))
    for is_search, kind in enumerate(KINDS):
        asked = [
            (view, valid, valid.sample(MOST_REQUESTS // len(views), valid.is_search() == is_search))
            for view, valid in views
        ]
        asked = [one for one in asked if len(one[2])]
        if sum(len(numbers) for *_, numbers in asked) < FEWEST_EXAMPLES:
            continue
        examples = Examples.joined([valid_examples(*one) for one in asked])
        if len(examples) < FEWEST_EXAMPLES:
            continue
        is_checked = np.random.default_rng(0).random(len(examples)) < CHECKED_SHARE
        checked, examples = examples.take(is_checked), examples.take(~is_checked)
        if is_search:
            examples = Examples.joined([examples, *_rare_searches(*asked[0])])
        checked = replace(checked, inputs=checked.select(examples.names), names=examples.names)
        scorer = _fit(examples, checked, WEIGHT_DECAY[kind])
        networks[kind] = scorer.network()
        gains[kind] = _gains(scorer, checked, ranker)
    return networks, gains


def _rare_searches(ranker: Ranker, valid: Replay, numbers: np.ndarray) -> list[Examples]:
    """Valid may hold no stranger's search, few in words new to the log, and none by name."""
    return [
        valid_examples(ranker, valid, numbers[::STRANGER_EVERY], anonymous=True),
        *unseen_word_examples(ranker, valid, numbers),
        *name_examples(ranker, valid, numbers),
    ]


class _Scorer(nn.Module):
    """Starts by adding nothing to the first score, which holds the built-in weights."""

    def __init__(self, examples: Examples) -> None:
        super().__init__()
        self.names, count = examples.names, len(examples.names)
        some = np.random.default_rng(0).permutation(len(examples))[:SAMPLED_REQUESTS]
        sample = examples.inputs[some].transpose(0, 2, 1)[examples.moved[some]].astype(np.float32)
        inputs = torch.from_numpy(examples.inputs)
        self.low, self.high = inputs.amin((0, 2)).float(), inputs.amax((0, 2)).float()
        self.mean = torch.from_numpy(sample.mean(axis=0))
        # Evidence that is seldom there must not be blown up.
        spread = torch.maximum(torch.from_numpy(sample.std(axis=0)), (self.high - self.low) / 10)
        self.scale = torch.where(spread > 0, 1 / spread, 0)
        start = torch.randn(HIDDEN, count, generator=torch.Generator().manual_seed(0)) / count**0.5
        self.inner, self.bias = nn.Parameter(start), nn.Parameter(torch.zeros(HIDDEN))
        self.linear, self.outer = (
            nn.Parameter(torch.zeros(count)),
            nn.Parameter(torch.zeros(HIDDEN)),
        )

    def folded(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return linear, inner and bias for inputs that are not standardised."""
        inner = self.inner * self.scale
        return self.linear * self.scale, inner, self.bias - inner @ self.mean

    def forward(self, examples: Examples, inputs: Tensor | None = None) -> Tensor:
        x = torch.from_numpy(examples.inputs).float() if inputs is None else inputs
        linear, inner, bias = self.folded()
        both = torch.bmm(torch.cat([linear[None], inner]).expand(len(x), -1, -1), x)
        hidden = (both[:, 1:] + bias[:, None]).relu()
        scores = (
            torch.from_numpy(examples.first) + both[:, 0] + (hidden * self.outer[:, None]).sum(1)
        )
        return scores.masked_fill(torch.from_numpy(~examples.moved), -1e9)

    def loss(self, examples: Examples) -> Tensor:
        wanted = torch.from_numpy(examples.wanted)
        return -(self(examples).log_softmax(1) * wanted).sum() / wanted.sum()

    @torch.no_grad()
    def network(self) -> Network:
        parts = self.low, self.high, *self.folded(), self.outer
        return Network(self.names, *(part.numpy().copy() for part in parts))


def _fit(examples: Examples, checked: Examples, weight_decay: float) -> _Scorer:
    """The weights move only as long as that helps on the valid rows that are `checked`."""
    scorer, rng = _Scorer(examples), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(scorer.parameters(), LEARNING_RATE, weight_decay=weight_decay)
    average, best, best_step = copy.deepcopy(scorer), copy.deepcopy(scorer), 0
    with torch.no_grad():
        least = scorer.loss(checked)
    for step in range(
        1, min(MOST_STEPS, max(FEWEST_STEPS, MOST_EPOCHS * len(examples) // BATCH)) + 1
    ):
        optimiser.zero_grad()
        scorer.loss(examples.take(rng.integers(len(examples), size=BATCH))).backward()
        optimiser.step()
        with torch.no_grad():
            for mean, weight in zip(average.parameters(), scorer.parameters(), strict=True):
                mean.lerp_(weight, 1 / min(step, AVERAGED_STEPS))
            if step % CHECK_EVERY == 0 and (loss := average.loss(checked)) < least:
                best, least, best_step = copy.deepcopy(average), loss, step
        if step >= best_step + PATIENCE * CHECK_EVERY:
            break
    return best


@torch.no_grad()
def _gains(scorer: _Scorer, checked: Examples, ranker: Ranker) -> dict[str, float]:
    """Return the NDCG@10 that is lost when each signal's evidence is made the same for all."""
    inputs, first = torch.from_numpy(checked.inputs).float(), checked.first
    place = {name: number for number, name in enumerate(checked.names)}

    def ndcg(scores: Tensor) -> float:
        ranks = scores.argsort(dim=1, descending=True, stable=True).argsort(dim=1) + 1
        return float((per_row("ndcg@10", ranks.numpy()) * checked.wanted).sum() / checked.rows)

    whole, gains = ndcg(scorer(checked)), {}
    shares = {"model": inputs[:, place["model score"]]} if ranker.scorer is not None else {}
    for name, tag in checked.owners.items():
        value = inputs[:, place[name]] ** (2 if name + OF_THE_BEST in place else 1)
        shares[tag] = shares.get(tag, 0) + ranker.blend.weights.get(name, 0.0) * value
    for tag, share in shares.items():
        own = [
            n
            for name, n in place.items()
            if checked.owners.get(name.removesuffix(OF_THE_BEST)) == tag
        ]
        own += [place["model score"]] if tag == "model" else []
        without, rest = inputs.clone(), torch.from_numpy(first) - share
        # Ties must not keep the order that the signal gave them.
        rest += 0.01 * torch.rand(rest.shape, generator=torch.Generator().manual_seed(0))
        without[:, own] = inputs[:, own].mean(2, keepdim=True)
        rest = rest.masked_fill(torch.from_numpy(~checked.moved), -1e9)
        without[:, place["first score"]] = (rest - rest.amax(1, keepdim=True)).clamp(
            min=scorer.low[0]
        )
        without[:, place["first rank"]] = rest.argsort(1, descending=True).argsort(1).log1p()
        gains[tag] = whole - ndcg(scorer(replace(checked, first=rest.numpy()), without))
    return gains
