"""Replaying a training step as one CUDA graph, in place of a thousand kernel launches."""

from collections import Counter
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

StepFunction = Callable[..., dict[str, Tensor]]
# The first calls compile kernels, select convolution algorithms and allocate optimiser state.
WARM_UP_CALLS = 3


class GraphedStep:
    """Calls `function` eagerly at first, then replays one graph per tuple of arguments.

    `function` must not copy between host and device. Each replay overwrites the returned tensors.
    """

    def __init__(self, function: StepFunction) -> None:
        self.function = function
        self.stream = torch.cuda.Stream()
        self.call_counts = Counter[Hashable]()
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, dict[str, Tensor]]] = {}

    def __call__(self, *arguments: Hashable) -> dict[str, Tensor]:
        self.call_counts[arguments] += 1
        if self.call_counts[arguments] <= WARM_UP_CALLS:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                outputs = self.function(*arguments)
            torch.cuda.current_stream().wait_stream(self.stream)
            return outputs
        if arguments not in self.graphs:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=self.stream):
                self.graphs[arguments] = graph, self.function(*arguments)
        graph, outputs = self.graphs[arguments]
        graph.replay()
        return outputs
