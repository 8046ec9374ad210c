"""Load an export, and caption new pictures with the same `System` class that the pipeline uses."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Unpack, overload

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from captioning.base.devices import pick_device
from captioning.base.errors import CaptioningError, require
from captioning.base.placement import DeviceName
from captioning.base.plugins import importing_from, is_plugin
from captioning.base.precision import using_precision
from captioning.exported import manifest as names
from captioning.exported.backends import embedder_folder, embedder_in, extractor_in
from captioning.exported.explanation import Explanation, explain_caption
from captioning.exported.given import Given, Picture, list_pictures
from captioning.exported.hub_system import HubOptions, HubSystem, is_hub_model
from captioning.exported.index import PrototypeIndex
from captioning.exported.manifest import Manifest, Ranking, files_in
from captioning.exported.new_images import EncodedPicture, NewImages
from captioning.systems.components import Components, Queries
from captioning.systems.registry import RERANKERS
from captioning.systems.system import System
from captioning.vision.embeddings import embed_batch
from captioning.vision.regions import make_extractor, with_geometry

CHUNK = 64  # pictures that are encoded before they are decoded together
MAX_TOP = 100


@dataclass(frozen=True)
class CaptionedPicture:
    picture: Picture
    captions: list[str]  # best first
    explanations: list[Explanation]  # one for each caption, if they were asked for


@contextmanager
def _own_code(folder: Path) -> Iterator[None]:
    """Import plug-ins from the export's `code/` folder, and resolve their relative paths there."""
    with importing_from(folder), chdir(folder) if folder.is_dir() else nullcontext():
        try:
            yield
        except FileNotFoundError as error:
            # NumPy and safetensors name the file in their message alone.
            raise CaptioningError(
                f"a plug-in reads a file that the export lacks ({error.filename or error}): have "
                "one of its options name that file"
            ) from None


class Exported:
    """A loaded export, as `captioning.load` returns it. Its only public method is `caption`."""

    def __init__(self, folder: Path, device: DeviceName = "auto", trust_code: bool = False) -> None:
        require(device in ("auto", "cpu", "cuda"), f"device is auto, cpu or cuda, not {device!r}")
        manifest = self.manifest = Manifest.read(folder)
        self.folder, config = folder.absolute(), manifest.config()
        for part in (manifest.regions, manifest.embed):
            require(
                trust_code or not is_plugin(part.backend),
                f"{folder} encodes pictures with the class {part.backend}, and loading it runs "
                "that code. If you trust it, give --trust-code, or trust_code=True in Python",
            )
        files = files_in(self.folder)
        for network, path in vars(files).items():
            if network in ("model", "vocabulary", *config.search_method.helpers):
                self._need(path.name)
        code = _own_code(self.folder / names.CODE) if trust_code else nullcontext()
        with code:
            if "weights" in manifest.regions.part.needs:
                self._need(names.EXTRACTOR)
            embed, regions = embedder_in(self.folder, manifest.embed), manifest.regions
            components = self.components = Components(files, embed, pick_device(device), trust_code)
            with using_precision(manifest.precision):
                decoding, prototypes = manifest.decode, manifest.prototypes
                self.system = System(components, config, decoding, prototypes, manifest.seed)
            self.extractor = make_extractor(extractor_in(self.folder, regions), components.device)
            if is_plugin(embed.backend):
                components.embedder  # noqa: B018  loaded now, while its module is importable
        self.index = None
        if manifest.prototypes:
            self.index = PrototypeIndex(self._need(names.INDEX), manifest, components.device)
        self.shared = embed.shared_with(self.extractor)  # if the extractor runs its network too
        if self.shared:
            self.shared.load_from(self.extractor)
            components.embedder = self.shared

    def _need(self, name: str) -> Path:
        path = self.folder / name
        require(path.exists(), f"{path} is missing: copy the export's whole folder")
        return path

    def _see(
        self,
        pictures: Sequence[Picture],
        embed: bool,
        on_fault: Callable[[CaptioningError], None] | None,
    ) -> Iterator[EncodedPicture]:
        embedder = self.components.embedder if embed and not self.shared else None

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
                    with using_precision(self.manifest.precision):
                        regions = self.extractor.extract(list(pixels))
                        vectors = (
                            embed_batch(embedder, list(others)) if embedder else [None] * len(good)
                        )
                    if embed and self.shared:
                        pooled = torch.tensor(np.stack([each.features[0] for each in regions]))
                        vectors = self.shared.from_regions(
                            pooled.half().float()
                        )  # rounded as in a workspace
                    if self.manifest.regions.geometry:
                        regions = list(map(with_geometry, regions))
                    yield from map(EncodedPicture, good, digests, regions, vectors)

    def _ranking(self, rerank: bool | None) -> Ranking | None:
        ranking = self.manifest.ranking
        require(
            ranking or not rerank,
            f"{self.manifest.system} was exported with no re-ranker, since its workspace had none",
        )
        return ranking if ranking and (ranking.by_default if rerank is None else rerank) else None

    def encoded(
        self,
        pictures: Sequence[Picture],
        helpers: Iterable[str] = (),
        on_fault: Callable[[CaptioningError], None] | None = None,
    ) -> Iterator[tuple[Sequence[EncodedPicture], Queries]]:
        """Yield the pictures in chunks, ready for the model. `helpers` are those of a re-ranker."""
        sources = {*helpers, *([self.index.config.retriever] if self.index else [])}
        sources |= {"embed"} if self.system.reads_vectors else set()
        for source, name in (("vse", names.VSE), ("embed", embedder_folder(self.manifest.embed))):
            if name and source in sources:
                self._need(name)
        few = len(pictures) <= self.manifest.regions.batch_size
        with tqdm(None, "caption", len(pictures), unit="image", disable=few) as progress:
            for seen in batched(self._see(pictures, "embed" in sources, on_fault), CHUNK):
                images = NewImages(seen, self.index, self.components)
                yield seen, self.system.queries(images, images.new)
                progress.update(len(seen))

    def results(
        self,
        pictures: Sequence[Picture],
        top: int = 1,
        rerank: bool | None = None,
        explain: bool = False,
        on_fault: Callable[[CaptioningError], None] | None = None,
    ) -> Iterator[CaptionedPicture]:
        """With `on_fault`, unreadable pictures are reported to that function and skipped."""
        require(
            isinstance(top, int) and 1 <= top <= MAX_TOP,
            f"top must be from 1 to {MAX_TOP}, not {top!r}",
        )
        ranking = self._ranking(rerank)
        beam, by = (ranking.beam, ranking.by) if ranking else (self.manifest.beam, None)
        helpers = RERANKERS.find(by, "rerank").helpers if by else ()
        for seen, queries in self.encoded(pictures, helpers, on_fault):
            with using_precision(self.manifest.precision):
                found = list(self.system.hypotheses(queries, top, max(top, beam), by))
            for each, image, best in zip(seen, queries.images.tolist(), found, strict=True):
                explained = [
                    explain_caption(self.components, self.index, queries.loader, image, caption)
                    for caption in (best if explain else ())
                ]
                captions = [self.components.spelled(caption.words) for caption in best]
                yield CaptionedPicture(each.picture, captions, explained)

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
        """Return a caption for each picture. With `top`, return lists of that many, best first.

        `images` are files, folders or Pillow images. `rerank` defaults to the system's setting.
        """
        results = self.results(list_pictures(images), 1 if top is None else top, rerank)
        ranked = [result.captions for result in results]
        return [captions[0] for captions in ranked] if top is None else ranked


def load(
    folder: str | os.PathLike[str],
    device: DeviceName = "auto",
    *,
    trust_code: bool = False,
    **options: Unpack[HubOptions],
) -> Exported | HubSystem:
    """Load an export from its folder, or a transformers model from its folder or Hub name.

    An export with a plug-in model, extractor or embedder runs that code, so it needs `trust_code`.
    A transformers model takes the `options`, and never runs code of its own.
    """
    if not is_hub_model(folder, options):
        return Exported(Path(folder), device, trust_code)
    system = HubSystem(os.fspath(folder), device, **options)
    system.captioner.load()
    return system
