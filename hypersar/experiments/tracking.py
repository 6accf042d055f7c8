"""A run's curves, settings and final metrics, as TensorBoard reads them."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from hypersar.evaluation.metrics import KINDS
from hypersar.experiments.differences import flat
from hypersar.util.errors import import_extra

PLACE = ("stage", "trial", "epoch")


def require_tensorboard() -> None:
    import_extra("tensorboard", "tensorboard")


class Curves:
    """It starts afresh from the checkpoint's `history`, so a resumed run has each epoch once."""

    def __init__(self, folder: Path, values: dict[str, Any], history: Iterable[dict]) -> None:
        from torch.utils.tensorboard import SummaryWriter

        shutil.rmtree(folder, ignore_errors=True)
        self.writer, self.settings = SummaryWriter(str(folder)), flat(values)
        self.writer.add_text(
            "settings", "\n".join(f"    {k}={v!r}" for k, v in self.settings.items())
        )
        for record in history:
            self.add(record)

    def add(self, record: dict[str, Any]) -> None:
        """Each trial has curves of its own, and so has the final fit."""
        stage = f"trial {record['trial'] + 1}" if record["stage"] == "stopping" else "final"
        for name in record.keys() - PLACE:
            self.writer.add_scalar(f"{name}/{stage}", record[name], record["epoch"])
        self.writer.flush()

    def finish(self, metrics: dict[str, Any]) -> None:
        scored = metrics.keys() & {"test", "valid"}
        figures = {part: {kind: metrics[part][kind] for kind in KINDS} for part in scored}
        numbers = flat(figures | {"timing": metrics["timing"]}, "/")
        self.writer.add_hparams(
            {k: v if isinstance(v, int | float) else str(v) for k, v in self.settings.items()},
            {name: value for name, value in numbers.items() if isinstance(value, float)},
            run_name=".",
        )

    def close(self) -> None:
        self.writer.close()


def write_curves(folder: Path, values: dict[str, Any], metrics: dict[str, Any]) -> None:
    """Write what a finished run would have, had it been tracked."""
    require_tensorboard()
    with closing(Curves(folder, values, metrics["history"])) as curves:
        curves.finish(metrics)
