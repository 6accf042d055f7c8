"""`hypersar train`: the Hydra entry point."""

import hashlib
import logging
import os
import re
import sys
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from hypersar.api.hydra_config import RUN_KEYS, resolve
from hypersar.cli import plain_errors
from hypersar.evaluation.metrics import KINDS, METRICS
from hypersar.util.files import CONF
from hypersar.util.terminal import print_table, show_progress

logger = logging.getLogger(__name__)
MAX_NAME = 100


def main(arguments: list[str]) -> None:
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        # PyTorch reads this as it loads. Huge pages speed up the random reads of large tables.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Hydra reads its overrides from sys.argv.
    typed, sys.argv = sys.argv, ["hypersar train", *arguments]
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
        from hypersar.experiments.run import run
        from hypersar.training.distributed import Processes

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
        if finished:
            logger.info("%s is already finished.", folder.path)
            metrics = folder.read_metrics() if processes.leads else {}
        else:
            try:
                metrics = run(values, folder, Processes.join(values["device"]))
            except KeyboardInterrupt:
                if folder.config.exists():
                    logger.info(
                        "Stopped. Go on with: hypersar train out=%s resume=true", folder.path
                    )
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
        rows = [
            [
                kind,
                *(_percent(metrics[part][kind][name]) for name in METRICS),
                metrics[part][kind]["count"],
            ]
            for kind in KINDS
        ]
        title = f"{about['model']}, recipe={about['recipe']}, on {about['data']} ({part}, in %)"
        print_table(["", *METRICS, "rows"], rows, title)
    print(f"Keyword vectors: {about['vectors'] or 'none'}")
    print(f"Run folder: {path}")


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.2f}"
