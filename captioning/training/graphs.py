"""Run cross-entropy steps as CUDA graphs, which replace thousands of kernel launches by one.

A graph records the forward and backward pass for one batch shape. The optimizer is already fused,
so it stays outside the graph. On a CPU the same padded batches run eagerly, which is how the tests
cover this code.
"""

import os
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from captioning.base.hardware import GPU_SLOTS
from captioning.batches.fixed import FixedLoader, FixedRegions
from captioning.batches.lengths import training_limit
from captioning.batches.loader import Indices, Loader
from captioning.batches.packing import ImageBatch, Packed
from captioning.models.base import Captioner
from captioning.training.config import TrainConfig
from captioning.training.objectives import StepLoss, start_model

# Steps to run before capture. Libraries allocate memory and choose kernels on first use, and a
# graph must not record that.
WARM_UPS = 2
HELD_SHARE = 0.5  # features stay on the GPU if they need less than this share of `usable_memory`


class Padded(NamedTuple):
    images: ImageBatch
    captions: Packed
    tokens: int


def tensors(*values: object) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif is_dataclass(value):
            yield from tensors(*(getattr(value, field.name) for field in fields(value)))


class Graph:
    """The graph for one batch shape. Later batches are copied into the first batch's tensors."""

    side: torch.cuda.Stream

    def __init__(
        self, model: Captioner, batch: Padded, sampling: float, beside: "Graph | None"
    ) -> None:
        """The graph shares a memory pool with the graph `beside`, as only one runs at a time."""
        self.model, self.batch, self.sampling = model, batch, sampling
        self.inputs = list(tensors(*batch))
        self.graph: torch.cuda.CUDAGraph | None = (
            self._capture(beside) if model.device.type == "cuda" else None
        )

    def _step(self) -> None:
        self.model.zero_grad()
        self.loss = self.model.backward(self.batch.images, self.batch.captions, self.sampling)
        self.gradients = [parameter.grad for parameter in self.model.parameters()]

    def _capture(self, beside: "Graph | None") -> torch.cuda.CUDAGraph:
        device, graph = self.model.device, torch.cuda.CUDAGraph()
        # Freed memory is reused only on the stream that had it.
        side: torch.cuda.Stream = beside.side if beside else torch.cuda.Stream(device)
        self.side, pool = side, beside.graph.pool() if beside and beside.graph else None
        side.wait_stream(torch.cuda.current_stream(device))
        # Warm-up must not advance the random generator, since a resumed run captures at other
        # steps.
        with torch.random.fork_rng([device]), torch.cuda.stream(side):
            for _ in range(WARM_UPS):
                self._step()
        torch.cuda.current_stream(device).wait_stream(side)
        # The capture is thread-local, since the loader's thread keeps using the device.
        with torch.cuda.graph(graph, pool, stream=side, capture_error_mode="thread_local"):
            self._step()
        return graph

    def __call__(self, batch: Padded) -> Tensor:
        for own, new in zip(self.inputs, tensors(*batch), strict=True):
            own.copy_(new)
        if self.graph is None:
            self._step()
        else:
            self.graph.replay()
        for parameter, gradient in zip(self.model.parameters(), self.gradients, strict=True):
            parameter.grad = gradient
        return self.loss.clone()


class GraphedSteps:
    """Runs steps with one probability of scheduled sampling, and captures each new batch shape."""

    def __init__(self, model: Captioner, sampling: float) -> None:
        self.model, self.sampling = model, sampling
        self.graphs: dict[tuple[torch.Size, ...], Graph] = {}

    def __call__(self, batch: Padded) -> Tensor:
        shape = tuple(tensor.shape for tensor in tensors(*batch))
        if shape not in self.graphs:
            first = next(iter(self.graphs.values()), None)
            self.graphs[shape] = Graph(self.model, batch, self.sampling, first)
        return self.graphs[shape](batch)


def padded_batch(loader: FixedLoader, images: Indices, rng: np.random.Generator) -> Padded:
    return Padded(loader.images(images), *loader.captions(images, rng))


def usable_memory(device: torch.device) -> float:
    """Return the GPU's free bytes, but at most this stage's share if a flow runs several on it."""
    if device.type != "cuda":
        return 0
    free, total = torch.cuda.mem_get_info(device)
    return min(free, total / int(os.environ.get(GPU_SLOTS, 1)))


class GraphedCrossEntropy:
    """The same loss and gradients as `CrossEntropy`, except that dropout draws other random numbers."""

    def __init__(
        self, model: Captioner, loader: Loader, images: Indices, config: TrainConfig
    ) -> None:
        assert model.takes_padding
        self.model, self.config, device = model, config, model.device
        hold = FixedRegions.size(loader.store) < HELD_SHARE * usable_memory(device)
        regions = FixedRegions(loader.store, device, hold)
        max_words = config.max_words or training_limit(loader.lengths(images))
        self.loader = FixedLoader(loader, regions, config.captions_per_image, max_words)
        self.steps = GraphedSteps(model, 0.0)
        start_model(model, loader, images, max_words)

    def begin_epoch(self, epoch: int) -> None:
        self.model.train().begin_epoch(epoch)
        # Graphs record this value, so rebuild them.
        if self.steps.sampling != self.config.sampling(epoch):
            self.steps = GraphedSteps(self.model, self.config.sampling(epoch))

    def load(self, images: Indices, rng: np.random.Generator) -> Padded:
        return padded_batch(self.loader, images, rng)

    def backward(self, batch: Padded) -> StepLoss:
        return StepLoss(self.steps(batch), batch.tokens)
