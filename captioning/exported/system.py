"""An exported system at work: the pipeline's own steps, from a picture to its captions."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import overload

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from tqdm import tqdm

from captioning.data.corpus import Corpus, Ragged
from captioning.data.features import Regions
from captioning.data.loader import Indices, Loader, region_batch
from captioning.data.vocabulary import END, SPECIAL, Vocabulary
from captioning.decoding.decode import decode
from captioning.decoding.systems import Reranker, make_search, own_reranker
from captioning.decoding.trace import Trace, trace
from captioning.devices import DeviceName, pick_device
from captioning.errors import CaptioningError, require
from captioning.exported import manifest as names
from captioning.exported.backends import embedder_in, extractor_in
from captioning.exported.index import Index, Joined
from captioning.exported.manifest import Manifest, Ranking
from captioning.exported.pictures import Given, Picture, list_pictures
from captioning.models.checkpoint import read_model
from captioning.models.entry import SystemConfig
from captioning.models.packing import to_device
from captioning.retrieval.prototypes import global_vectors
from captioning.retrieval.vse import Vse
from captioning.vision.embedders import Clip, Hub, make_embedder
from captioning.vision.regions import make_extractor, with_geometry

CHUNK = 64  # pictures between extraction and decoding
MAX_TOP = 100

# What the loader has in place of training captions, for a model that reads no prototypes.
_NONE = Ragged.of([])
_NO_CORPUS = Corpus(np.zeros(0, np.int64), _NONE, [SPECIAL[END]], _NONE, _NONE, [])


@dataclass(frozen=True)
class Seen:
    picture: Picture
    digest: str
    regions: Regions
    embedding: Tensor | None


@dataclass(frozen=True)
class Explanation:
    trace: Trace
    boxes: list[list[float]]
    prototypes: list[tuple[str, list[str]]]  # each one's file name and words
    pairs: list[tuple[int, str]]  # for each column of the trace's pairs: prototype and word


@dataclass(frozen=True)
class Result:
    picture: Picture
    captions: list[str]  # best first
    explanation: Explanation | None


def _as_stored(vectors: Tensor) -> Tensor:
    return normalize(normalize(vectors.float()).half().float()).cpu()


class System:
    """What `captioning.load` returns. Its public method is `caption`."""

    def __init__(self, folder: Path, device: DeviceName = "auto") -> None:
        require(device in ("auto", "cpu", "cuda"), f"device is auto, cpu or cuda, not {device!r}")
        self.manifest, self.folder = Manifest.read(folder), folder.absolute()
        self.device = pick_device(device)
        for name in (names.MODEL, names.VOCABULARY, names.EXTRACTOR):
            self._need(name)
        self.vocabulary = Vocabulary.read(self.folder / names.VOCABULARY)
        system = SystemConfig(plan=self.manifest.plan, prior_weight=self.manifest.prior_weight)
        planner = self._need(names.PLANNER) if system.plan else folder
        prior = self._need(names.PRIOR) if system.prior_weight else folder
        model = read_model(self.folder / names.MODEL, self.device)
        self.search = make_search(model, system, self.vocabulary, planner, prior)
        self.index = None
        if self.manifest.prototypes:
            self.index = Index(self._need(names.INDEX), self.manifest, self.device)
        regions = extractor_in(self.folder, self.manifest.regions)
        self.extractor = make_extractor(regions, self.device)

    def _need(self, name: str) -> Path:
        path = self.folder / name
        require(path.exists(), f"{path} is missing: copy the export's whole folder")
        return path

    @cached_property
    def _vse(self) -> Vse:
        return Vse.read(self._need(names.VSE), self.device)

    @cached_property
    def _embedder(self) -> Clip | Hub:
        self._need(names.EMBEDDER)
        return make_embedder(embedder_in(self.folder, self.manifest.embed), self.device)

    def _see(
        self,
        pictures: Sequence[Picture],
        embed: bool,
        on_fault: Callable[[CaptioningError], None] | None,
    ) -> Iterator[Seen]:
        embedder = self._embedder if embed else None

        def prepare(picture: Picture) -> tuple[Picture, str, Tensor, Tensor] | None:
            try:
                image, digest = picture.load()
            except CaptioningError as error:
                if on_fault is None:
                    raise
                on_fault(error)
                return None
            pixels = self.extractor.prepare(image)
            return picture, digest, pixels, embedder.prepare(image) if embedder else pixels

        with ThreadPoolExecutor(4) as pool:
            for batch in batched(pictures, self.manifest.regions.batch_size):
                if ready := list(filter(None, pool.map(prepare, batch))):
                    good, digests, pixels, others = zip(*ready, strict=True)
                    regions = self.extractor(list(pixels))
                    if self.manifest.regions.geometry:
                        regions = list(map(with_geometry, regions))
                    vectors = embedder.images(list(others)) if embedder else [None] * len(good)
                    yield from map(Seen, good, digests, regions, vectors)

    @torch.no_grad()
    def _vectors(self, source: str, seen: Sequence[Seen]) -> Tensor:
        if source == "embed":
            return _as_stored(torch.stack([s.embedding for s in seen if s.embedding is not None]))
        store = Joined(None, [each.regions for each in seen])
        if source == "grid":
            return global_vectors(store)
        batch = to_device(region_batch(store, np.arange(len(store))), self.device)
        return _as_stored(self._vse.images(batch))

    def _loader(self, seen: Sequence[Seen]) -> Loader:
        index = self.index
        store = Joined(index.store if index else None, [each.regions for each in seen])
        if index is None:
            return Loader(store, _NO_CORPUS, self.vocabulary)
        retriever = index.config.retriever
        vectors = None if retriever == "random" else self._vectors(retriever, seen)
        chosen = index.choose(store, [each.digest for each in seen], vectors)
        return Loader(store, index.corpus, self.vocabulary, chosen)

    def _reranker(self, by: str, seen: Sequence[Seen], loader: Loader, new: Indices) -> Reranker:
        """It takes a picture's place in `seen`."""
        if by == "own":
            own = own_reranker(self.search.model, loader, new)
            return Reranker(own.images[torch.tensor(new)], own.captions)
        if by == "vse":
            return Reranker(self._vectors(by, seen), self._vse.captions)
        clip = self._embedder
        assert isinstance(clip, Clip)
        return Reranker(
            self._vectors(by, seen), lambda beam: clip.texts(list(map(self._spelled, beam)))
        )

    def _spelled(self, words: Iterable[int]) -> str:
        return " ".join(self.vocabulary.decode(words))

    def _explain(self, loader: Loader, image: int, words: list[int]) -> Explanation:
        found = trace(self.search.model, loader.images(np.array([image])), words)
        prototypes = []
        if self.index and loader.prototypes is not None:
            rows = [row for row in loader.prototypes[image].tolist() if row >= 0]
            files = (self.index.images.files[loader.corpus.images[row]] for row in rows)
            prototypes = list(zip(files, loader.corpus.spelled(rows), strict=True))
        pairs = [(prototype, self._spelled([word])) for prototype, word in found.pairs]
        return Explanation(found, loader.store[image].boxes.tolist(), prototypes, pairs)

    def _ranking(self, rerank: bool | None) -> Ranking | None:
        ranking = self.manifest.ranking
        require(
            ranking or not rerank,
            f"{self.manifest.system} was exported with no re-ranker, since its workspace had none",
        )
        return ranking if ranking and (ranking.by_default if rerank is None else rerank) else None

    def results(
        self,
        pictures: Sequence[Picture],
        top: int = 1,
        rerank: bool | None = None,
        explain: bool = False,
        on_fault: Callable[[CaptioningError], None] | None = None,
    ) -> Iterator[Result]:
        """With `on_fault`, a picture that cannot be read is reported to it, and passed over."""
        require(
            isinstance(top, int) and 1 <= top <= MAX_TOP,
            f"top must be from 1 to {MAX_TOP}, not {top!r}",
        )
        ranking, config = self._ranking(rerank), self.manifest.decode
        width = max(top, ranking.beam if ranking else self.manifest.beam)
        keep = width if ranking else max(top, config.keep)
        embed = "embed" in (ranking and ranking.by, self.index and self.index.config.retriever)
        few = len(pictures) <= self.manifest.regions.batch_size
        with tqdm(None, "caption", len(pictures), unit="image", disable=few) as progress:
            for seen in batched(self._see(pictures, embed, on_fault), CHUNK):
                loader = self._loader(seen)
                new = np.arange(len(loader.store) - len(seen), len(loader.store))
                sort = self._reranker(ranking.by, seen, loader, new) if ranking else None
                beams = decode(self.search, loader, new, width, config.max_words, keep, config.rows)
                for place, beam in enumerate(beams):
                    best = [found.words for found in (sort(place, beam) if sort else beam)[:top]]
                    why = self._explain(loader, int(new[place]), best[0]) if explain else None
                    progress.update()
                    yield Result(seen[place].picture, list(map(self._spelled, best)), why)

    @overload
    def caption(
        self, images: Given | Iterable[Given], *, top: None = None, rerank: bool | None = None
    ) -> list[str]: ...

    @overload
    def caption(
        self, images: Given | Iterable[Given], *, top: int, rerank: bool | None = None
    ) -> list[list[str]]: ...

    def caption(
        self, images: Given | Iterable[Given], *, top: int | None = None, rerank: bool | None = None
    ) -> list[str] | list[list[str]]:
        """A caption for each picture, in order; with `top`, a list of that many, best first.

        `images` are files, folders or Pillow images. By default, `rerank` is as the system has it.
        """
        results = self.results(list_pictures(images), 1 if top is None else top, rerank)
        ranked = [result.captions for result in results]
        return [captions[0] for captions in ranked] if top is None else ranked


def load(folder: str | os.PathLike[str], device: DeviceName = "auto") -> System:
    """The system that `captioning export` wrote to `folder`."""
    return System(Path(folder), device)
