"""The processes that train together under `torchrun`, or one alone."""

import importlib
import os
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from hypersar.util.errors import HypersarError

# Processes wait for one another through whole evaluations. torchrun ends a job whose process died.
PATIENCE = timedelta(hours=24)


@dataclass(frozen=True)
class Processes:
    device: torch.device
    rank: int = 0
    size: int = 1
    local_size: int = 1

    @classmethod
    def alone(cls, device: str) -> "Processes":
        if device == "cuda" and not torch.cuda.is_available():
            raise HypersarError("device=cuda, but PyTorch finds no GPU. Use device=cpu or auto.")
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        return cls(torch.device(device))

    @classmethod
    def join(cls, device: str) -> "Processes":
        """Join the processes that torchrun started, if it did."""
        alone = cls.alone(device)
        if int(os.environ.get("WORLD_SIZE", "1")) == 1:
            return alone
        place, local_size = alone.device, int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        if place.type == "cuda":
            if local_size > (count := torch.cuda.device_count()):
                raise HypersarError(
                    f"{local_size} processes were started here, and there are {count} GPUs. "
                    f"Use --nproc-per-node={count}, or device=cpu."
                )
            place = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            torch.cuda.set_device(place)
        if not dist.is_initialized():
            # The first optimiser imports this. Imported later, it would hold on to the group, whose
            # threads would then outlive `leave` and could abort the interpreter as it exits.
            importlib.import_module("torch._dynamo")
            # Each tensor goes by its own device's backend, so NCCL starts only if a GPU is used.
            has_nccl = torch.cuda.is_available() and dist.is_nccl_available()
            dist.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=PATIENCE)
        return cls(place, dist.get_rank(), dist.get_world_size(), local_size)

    @property
    def leads(self) -> bool:
        """Only the leader writes files and prints."""
        return self.rank == 0

    def add_up(self, tensors: list[Tensor]) -> None:
        """Replace each tensor by its sum over all processes."""
        if self.size > 1:
            for work in [dist.all_reduce(tensor, async_op=True) for tensor in tensors]:
                work.wait()

    def gather(self, value: Any) -> list[Any]:
        """Return every process's value, in rank order."""
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    @staticmethod
    def leave() -> None:
        """Call after the last job. Python aborts if it exits while gloo still holds a tensor."""
        if dist.is_initialized():
            dist.barrier()
            dist.destroy_process_group()
