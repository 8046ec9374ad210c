"""Cross-entropy steps as CUDA graphs: one launch for thousands of small kernels.

A graph holds the forward and backward pass for one shape of batch. The optimiser is fused, and so
stays outside. On a CPU the same padded batches run eagerly, which is how the tests reach this code.
"""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from captioning.batches.fixed import FixedLoader, FixedRegions
from captioning.batches.lengths import training_limit
from captioning.batches.loader import Indices, Loader
from captioning.batches.packing import ImageBatch, Packed
from captioning.models.base import Captioner
from captioning.training.config import TrainConfig
from captioning.training.objectives import Outcome, start_model

WARM_UPS = 2  # libraries allocate and choose their kernels on first use, which no graph may hold
HELD_SHARE = 0.5  # of a GPU's free memory, up to which the features are held there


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
    """It owns the first batch of its shape, and each later one is copied into that."""

    side: torch.cuda.Stream

    def __init__(
        self, model: Captioner, batch: Padded, sampling: float, beside: "Graph | None"
    ) -> None:
        """It shares memory with the graph `beside` it: no two run at once."""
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
        # A resumed run captures at other steps, and must draw the same numbers.
        with torch.random.fork_rng([device]), torch.cuda.stream(side):
            for _ in range(WARM_UPS):
                self._step()
        torch.cuda.current_stream(device).wait_stream(side)
        # The loader's thread goes on using the device meanwhile.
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


class GraphedCrossEntropy:
    """An `Objective` with the loss and gradients of `CrossEntropy`, but other draws for dropout."""

    def __init__(
        self, model: Captioner, loader: Loader, images: Indices, config: TrainConfig
    ) -> None:
        assert model.takes_padding
        self.model, self.config, self.sampling, device = model, config, 0.0, model.device
        free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0
        hold = FixedRegions.size(loader.store) < HELD_SHARE * free
        regions = FixedRegions(loader.store, device, hold)
        max_words = config.max_words or training_limit(loader.lengths(images))
        self.loader = FixedLoader(loader, regions, config.captions_per_image, max_words)
        self.graphs: dict[tuple[torch.Size, ...], Graph] = {}
        start_model(model, loader, images, max_words)

    def begin_epoch(self, epoch: int) -> None:
        self.model.train().begin_epoch(epoch)
        if self.sampling != self.config.sampling(epoch):  # a constant of each graph
            self.sampling, self.graphs = self.config.sampling(epoch), {}

    def load(self, images: Indices, rng: np.random.Generator) -> Padded:
        return Padded(self.loader.images(images), *self.loader.captions(images, rng))

    def backward(self, batch: Padded) -> Outcome:
        shape = tuple(tensor.shape for tensor in tensors(*batch))
        if shape not in self.graphs:
            first = next(iter(self.graphs.values()), None)
            self.graphs[shape] = Graph(self.model, batch, self.sampling, first)
        return Outcome(self.graphs[shape](batch), batch.tokens)
