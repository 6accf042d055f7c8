"""A step as a CUDA graph. Launching its kernels one by one takes far longer than running them."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Step = Callable[..., list[Tensor]]


class Recorded:
    """A function of tensors, recorded at its second call with the first call's shapes.

    It may draw from the `generators`. What it returns is overwritten by its next call.
    """

    def __init__(self, generators: Sequence[torch.Generator]) -> None:
        self._graph = torch.cuda.CUDAGraph()
        self._inputs, self._outputs = list[Tensor](), list[Tensor]()
        for generator in generators:
            self._graph.register_generator_state(generator)

    def __call__(self, function: Step, *inputs: Tensor) -> list[Tensor]:
        if not self._inputs:
            # Libraries set themselves up in the first call, which cannot be recorded.
            self._inputs = [one.clone() for one in inputs]
            return function(*inputs)
        if [one.shape for one in inputs] != [one.shape for one in self._inputs]:
            return function(*inputs)
        for own, given in zip(self._inputs, inputs, strict=True):
            own.copy_(given)
        if not self._outputs:
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._outputs = function(*self._inputs)
        self._graph.replay()
        return self._outputs
