"""Metrics and sizes in the terminal."""

from typing import Any

from hypersar.evaluation.metrics import COVERAGE, METRICS
from hypersar.ranking.ranker import Ranker
from hypersar.util.terminal import print_table

# One user with more of the rows than this is worth a word.
DOMINANT_SHARE = 0.2


def print_figures(summaries: dict[str, dict[str, Any]], title: str) -> None:
    """Print each kind and slice that has rows, with a line for each model."""
    first, lines = next(iter(summaries.values())), []
    for name, part in _parts(first).items():
        if part["count"] and not (
            name == "all" and 0 in (first["rec"]["count"], first["search"]["count"])
        ):
            for model, summary in summaries.items():
                found = _parts(summary)[name]
                figures = [_percent(found.get(metric)) for metric in (*METRICS, COVERAGE)]
                lines.append(
                    [name, *([model] * (len(summaries) > 1)), *figures, f"{found['count']:,}"]
                )
    header = ["", *(["model"] * (len(summaries) > 1)), *METRICS, COVERAGE, "count"]
    print_table(header, lines, title)
    for kind in ("search", "rec"):
        if (own := dict(first[kind].get("by_query", {}))).pop("count", 0):
            listed = ", ".join(f"{name} {_percent(value)}" for name, value in own.items())
            print(f"By query, as trec_eval has it, {kind}: {listed}")
    by_user = first.get("by_user", {})
    if by_user.get("count", 0) > 1 and by_user["largest_share"] > DOMINANT_SHARE:
        print(
            f"One user has {by_user['largest_share']:.0%} of these rows. Recall@20 is "
            f"{_percent(first['all']['recall@20'])} over rows, and "
            f"{_percent(by_user['recall@20'])} as a mean over users."
        )


def spelt_difference(test: dict[str, Any]) -> str:
    """Spell what `compare` gives."""
    error = "" if test["95% half-width"] is None else f" ± {100 * test['95% half-width']:.2f}"
    return f"{test['metric']} {100 * test['difference']:+.2f}{error} points"


def size_of(ranker: Ranker, before: Ranker | None = None) -> str:
    def sizes(one: Ranker) -> dict[str, int]:
        return {"rows": len(one.log), "items": int(one.catalogue.listed.sum())}

    return ", ".join(
        f"{size:,} {name}" + ("" if before is None else f" ({size - sizes(before)[name]:+,})")
        for name, size in sizes(ranker).items()
    )


def _parts(summary: dict[str, Any]) -> dict[str, dict[str, Any]]:
    kinds = {kind: summary[kind] for kind in ("search", "rec", "all")}
    users = {"mean over users": summary["by_user"]} if "by_user" in summary else {}
    return kinds | users | summary.get("slices", {})


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.2f}"
