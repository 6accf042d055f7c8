"""A run's curves, settings and final metrics, as TensorBoard reads them."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

import numpy as np

from hypersar.api.hydra_config import to_settings
from hypersar.evaluation.metrics import KINDS
from hypersar.experiments.differences import flat
from hypersar.util.errors import import_extra

PLACE = ("stage", "trial", "epoch")
NUMERIC = {bool, int, float, type(None)}


def require_tensorboard() -> None:
    import_extra("tensorboard", "tensorboard")


class Curves:
    """It starts afresh from the checkpoint's `history`, so a resumed run has each epoch once."""

    def __init__(self, folder: Path, values: dict[str, Any], history: Iterable[dict]) -> None:
        from torch.utils.tensorboard import SummaryWriter

        shutil.rmtree(folder, ignore_errors=True)
        self.writer, self.values = SummaryWriter(str(folder)), values
        self.writer.add_text(
            "settings", "\n".join(f"    {k}={v!r}" for k, v in flat(values).items())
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
        """Write the final metrics, and the run's row of the HParams table."""
        from torch.utils.tensorboard.summary import hparams

        scored = metrics.keys() & {"test", "valid"}
        figures = {part: {kind: metrics[part][kind] for kind in KINDS} for part in scored}
        for name, value in flat(figures | {"timing": metrics["timing"]}, "/").items():
            if isinstance(value, float):
                self.writer.add_scalar(name, value)
        # `add_hparams` also writes a list of columns, and TensorBoard applies one run's list to
        # the whole sweep. With no list, it takes the columns of all the runs.
        _, start, end = hparams(_table_row(self.values), {})
        for summary in (start, end):
            self.writer._get_file_writer().add_summary(summary)

    def close(self) -> None:
        self.writer.close()


def _table_row(values: dict[str, Any]) -> dict[str, float | str]:
    """Return the settings that are not null, as numbers or text according to their declared type.

    TensorBoard cannot sort a column that has a number in one run and text in another.
    """
    settings = to_settings(values)
    numbers = dict([*_numbers(settings, ""), *_numbers(settings.model_options, "model.")])
    return {k: numbers.get(k, str(v)) for k, v in flat(values).items() if v is not None}


def _numbers(settings: Any, prefix: str) -> Iterator[tuple[str, float]]:
    """Yield the key and value of each setting that is declared as a number or a flag."""
    for name, kind in get_type_hints(type(settings)).items():
        if is_dataclass(value := getattr(settings, name, None)):
            yield from _numbers(value, f"{prefix}{name}.")
        elif value is not None and set(get_args(kind) or [kind]) <= NUMERIC and np.isscalar(value):
            # TensorBoard sends the table as JSON, which has no infinity.
            yield prefix + name, float(np.nan_to_num(value))


def write_curves(folder: Path, values: dict[str, Any], metrics: dict[str, Any]) -> None:
    """Write what a finished run would have, had it been tracked."""
    require_tensorboard()
    with closing(Curves(folder, values, metrics["history"])) as curves:
        curves.finish(metrics)
