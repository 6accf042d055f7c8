"""`hypersar train`: the Hydra entry point."""

import hashlib
import logging
import math
import os
import re
import sys
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from hypersar.api.hydra_config import RUN_KEYS, register_configs, resolve, to_settings
from hypersar.cli import plain_errors
from hypersar.cli.figures import print_figures, spelt_difference
from hypersar.cli.overrides import as_typed
from hypersar.training.allocator import own_process
from hypersar.util.files import CONF
from hypersar.util.memory import collect_seldom
from hypersar.util.terminal import resume_command, show_progress

logger = logging.getLogger(__name__)
MAX_NAME = 100


def main(arguments: list[str]) -> None:
    collect_seldom()
    register_configs()
    # Hydra reads its overrides from sys.argv.
    typed, sys.argv = sys.argv, ["hypersar train", *as_typed(arguments)]
    try:
        hydra.main(str(CONF), "config", version_base="1.3")(job)()
    finally:
        sys.argv = typed
    if "WORLD_SIZE" in os.environ:
        from hypersar.training.distributed import Processes

        Processes.leave()


def job(config: DictConfig) -> float | None:
    """Run one job, and return NDCG@20 on valid for a sweeper to raise. Test never steers one."""
    with plain_errors():
        from hypersar.experiments.folder import RunFolder
        from hypersar.experiments.run import read_dataset, run
        from hypersar.experiments.tracking import write_curves
        from hypersar.training.distributed import Processes

        own_process()
        values = resolve(config)
        overrides = [
            text for text in HydraConfig.get().overrides.task if _key(text) not in RUN_KEYS
        ]
        processes = Processes.join(values["device"])
        show_progress(processes.leads)
        # Each process has its own clock, and so its own default `out`.
        folder = RunFolder(processes.gather(_folder(config, overrides))[0])
        finished = False
        if processes.leads and config.resume and folder.config.exists():
            values = folder.values_to_resume(values, [_key(text) for text in overrides])
            finished = folder.is_finished
        elif processes.leads:
            folder.refuse_if_used()
        values, finished = processes.gather((values, finished))[0]
        settings = to_settings(values)
        if finished:
            folder.refuse_if_changed(read_dataset(settings))
            logger.info("%s is already finished.", folder.path)
            metrics = folder.read_metrics() if processes.leads else {}
            if processes.leads and settings.track and not folder.curves.exists():
                write_curves(folder.curves, values, metrics)
        else:
            try:
                metrics = run(settings, values, folder, Processes.join(values["device"]))
            except KeyboardInterrupt:
                if folder.config.exists():
                    logger.info("Stopped. Go on with: %s", resume_command(folder.path))
                raise
        if processes.leads:
            _print_results(metrics, folder.path)
        return metrics["valid"]["all"]["ndcg@20"] if "valid" in metrics else None


def _key(override: str) -> str:
    return override.split("=")[0].lstrip("+~")


def _folder(config: DictConfig, overrides: list[str]) -> Path:
    """A sweep's jobs are named by their settings, so that a restart finds them again."""
    out = Path(str(config.out)).expanduser().resolve()
    if HydraConfig.get().mode != RunMode.MULTIRUN:
        return out
    readable = "_".join(text.replace("=", "-") for text in overrides if "/" not in text)
    digest = hashlib.sha256(repr(sorted(overrides)).encode()).hexdigest()[:6]
    return out / f"{re.sub(r'[^0-9A-Za-z._-]', '', readable)[-MAX_NAME:]}_{digest}".lstrip("_.-")


def _print_results(metrics: dict[str, Any], path: Path) -> None:
    about = metrics["about"]
    for part in metrics.keys() & {"test", "valid"}:
        summaries = {about["model"]: metrics[part]}
        summaries |= {"counts": metrics["counts"]} if "counts" in metrics else {}
        title = f"{about['model']}, recipe={about['recipe']}, on {about['data']} ({part}, in %)"
        print_figures(summaries, title)
        if "against_counts" in metrics:
            print(_verdict(about["model"], metrics["against_counts"]))
        if part == "valid" and metrics.get("signal_gains"):
            print("The reranker was trained on most of these rows, so they flatter it a little.")
    for kind, gains in metrics.get("signal_gains", {}).items():
        listed = ", ".join(f"{tag} {100 * gain:+.2f}" for tag, gain in gains.items())
        print(f"What each signal adds to {kind} NDCG@10 on valid, in points: {listed}")
    if "shows_seen" in metrics:
        fate = "stay in their rankings" if metrics["shows_seen"] else "are left out unless named"
        print(f"Items that a person has {fate}.")
    print(f"Keyword vectors: {about['vectors'] or 'none'}")
    print(f"Run folder: {path}")


def _verdict(model: str, test: dict[str, Any]) -> str:
    gain, figure = test["difference"], spelt_difference(test)
    if gain > (test["95% half-width"] or math.inf):
        return f"{model} beats counts: {figure}."
    if gain > 0:
        return f"{model} does not beat counts beyond doubt: {figure}."
    return f"{model} does not beat counts on this log: {figure}. Consider model=counts."
