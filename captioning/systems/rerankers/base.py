"""A re-ranker sorts an image's beam by how well each caption matches it. RAC's section 5.2."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import ClassVar

import torch
from torch import Tensor

from captioning.models.base import Captioner
from captioning.systems.parts import Parts, Queries
from captioning.systems.registry import RERANKERS
from captioning.vision.embedders import EmbedConfig


class Reranker(ABC):
    title: ClassVar[str]  # in reports
    # `vse` or `embed`. A workspace then makes that network's vectors, and an export carries it.
    source: ClassVar[str | None] = None

    def __init__(self, parts: Parts, queries: Queries) -> None:
        self.parts, self.queries = parts, queries
        if self.source:
            self.images = queries.collection.vectors(self.source, queries.images)

    @staticmethod
    def fault(architecture: str, kind: type[Captioner], embed: EmbedConfig) -> str | None:
        """What rules it out, for the check of params.yaml."""
        return None

    def expect(self, captions: Iterable[list[int]]) -> None:  # noqa: B027
        """Told of many images' captions before it scores them, to do work in bulk."""

    @abstractmethod
    def scores(self, place: int, captions: list[list[int]]) -> Tensor:
        """One for each caption of the image `queries.images[place]`. Higher is better."""

    @torch.no_grad()
    def sort(self, place: int, captions: list[list[int]]) -> list[list[int]]:
        order = self.scores(place, captions).argsort(descending=True, stable=True)
        return [captions[index] for index in order.tolist()]


def reranker(name: str) -> type[Reranker]:
    found: type[Reranker] = resolve_name(RERANKERS[name])
    return found
