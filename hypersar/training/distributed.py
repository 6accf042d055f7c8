"""The processes that train together under `torchrun`, or one alone."""

import os
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from hypersar.util.errors import HypersarError


@dataclass(frozen=True)
class Processes:
    device: torch.device
    rank: int = 0
    size: int = 1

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
        place = alone.device
        if place.type == "cuda":
            place = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            torch.cuda.set_device(place)
        if not dist.is_initialized():
            dist.init_process_group("nccl" if place.type == "cuda" else "gloo")
        return cls(place, dist.get_rank(), dist.get_world_size())

    @property
    def leads(self) -> bool:
        """Only the leader writes files and prints."""
        return self.rank == 0

    def add_up(self, tensors: list[Tensor]) -> None:
        """Replace each tensor by its sum over the processes."""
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
