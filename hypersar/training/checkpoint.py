"""One file with all that an interrupted run needs to go on exactly as it would have."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from hypersar.storage.migrations import CHECKPOINT
from hypersar.util.errors import HypersarError
from hypersar.util.files import atomic


@dataclass
class Progress:
    """How far a run has come. `history` has a record for each epoch of every stage so far.

    The stage "stopping" validates a `trial` at a time, and has found its `best_score` so far at
    `best_epoch`, with the `choice` of options. `plan` is what `select` gave, once it has ended.
    The stage "final" trains for a set time.
    Random draws follow from the seed and the epoch, so the sampler has no state to keep.
    """

    stage: str = ""
    trial: int = 0
    epoch: int = 0
    best_epoch: int = 0
    best_score: float = -1.0
    choice: dict[str, Any] = field(default_factory=dict)
    plan: dict[str, Any] | None = None
    history: list[dict[str, Any]] = field(default_factory=list)


def save_checkpoint(path: Path, progress: Progress, tensors: dict[str, Tensor]) -> None:
    facts = {"format_version": CHECKPOINT.version, "progress": asdict(progress)}
    with atomic(path) as draft:
        try:
            save_file(tensors, draft, metadata={"hypersar": json.dumps(facts)})
        except SafetensorError as error:
            raise OSError(f"Could not write {path}: {error}") from error


def load_checkpoint(path: Path) -> tuple[Progress, dict[str, Tensor]]:
    try:
        with safe_open(path, framework="pt") as file:
            facts = json.loads(file.metadata()["hypersar"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError) as error:
        raise HypersarError(
            f"The checkpoint {path} is truncated or damaged ({error}). Delete it to start again."
        ) from error
    version = CHECKPOINT.version_of(facts, path)
    return Progress(**CHECKPOINT.upgrade(facts["progress"], version)), tensors
