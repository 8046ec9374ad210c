"""Wrap a transformers model so that it has the same `caption` method as an export."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, overload

from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import file_digest
from captioning.base.placement import DeviceName
from captioning.base.precision import Precision, using_precision
from captioning.composers.choosing.choice import Chooser
from captioning.composers.choosing.config import MbrConfig
from captioning.composers.choosing.frequencies import Frequencies
from captioning.exported.given import Given, list_pictures
from captioning.exported.listed import list_named
from captioning.exported.manifest import SETTINGS
from captioning.vision.hub_captioner import HubCaptioner
from captioning.vision.hub_checkpoint import is_hub_name, is_model_folder
from captioning.vision.hub_network import HubCaptions, Sampling

# Samples cost much more than with our own models. Pairs get less weight, since there is no evidence
# model or training caption to check them against.
MBR = MbrConfig(samples=32, pair_weight=1, pair_cost=0.4)
SEARCHES = {"beam": None, "mbr": MBR}


class HubOptions(TypedDict, total=False):
    prompt: str | None
    max_tokens: int
    tiles: bool
    batch_size: int
    precision: Precision
    revision: str | None
    search: Literal["beam", "mbr"]
    samples: int


def is_hub_model(model: str | os.PathLike[str], options: HubOptions) -> bool:
    """Return True for a transformers model, and False for an export, which takes no options."""
    if unknown := options.keys() - HubOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if Path(model, SETTINGS).is_file():
        require(
            not options,
            f"{model} is an exported system, and only a transformers model takes {', '.join(options)}",
        )
        return False
    require(
        is_model_folder(Path(model)) or (isinstance(model, str) and is_hub_name(model)),
        f"{model} is not an exported system (make one with `captioning export`), a transformers "
        "model's or adapter's folder, or a name on the Hub (owner/model)",
    )
    return True


def _digest(path: Path) -> str:
    try:
        return file_digest(path)
    except OSError:
        return ""  # matches no cache entry, so the picture loader will report the error


def _by_mbr(chooser: Chooser, answer: HubCaptions, top: int) -> HubCaptions:
    """`answer` has the `top` captions of the model's own search, and then the samples."""
    whole = [None if cut else text for text, cut in zip(answer.captions, answer.cut, strict=True)]
    own, samples = (list(filter(None, part)) for part in (whole[:top], whole[top:]))
    protocol = {**answer.protocol, "search": "mbr"}
    if best := chooser.rank(own, samples)[:top]:
        return HubCaptions(best, [False] * len(best), protocol)
    return HubCaptions(answer.captions[:top], answer.cut[:top], protocol)


def _search(name: str, samples: int | None) -> dict[str, Any]:
    """Return the arguments with which `HubCaptioner` runs this search."""
    require(name in SEARCHES, f"search is {' or '.join(SEARCHES)}, not {name!r}")
    if (config := SEARCHES[name]) is None:
        require(samples is None, "samples needs the search mbr")
        return {}
    config = config if samples is None else replace(config, samples=samples)
    choose = partial(_by_mbr, Chooser(Frequencies.assumed(), config))
    return {"sampling": Sampling(config.samples, config.epsilon), "choose": choose}


class HubSystem:
    """A transformers model, as `captioning.load` returns it. Use `caption` or `results`."""

    def __init__(self, name: str, device: DeviceName, **options: Unpack[HubOptions]) -> None:
        require(device in ("auto", "cpu", "cuda"), f"device is auto, cpu or cuda, not {device!r}")
        precision = options.pop("precision", None)
        require(
            precision in ("fp32", "bf16", "auto", None),
            f"precision is fp32, bf16 or auto, not {precision!r}",
        )
        search = _search(options.pop("search", "beam"), options.pop("samples", None))
        with using_precision(precision):
            self.captioner = HubCaptioner(name, device, **options, **search)  # type: ignore[misc]

    def files(
        self,
        paths: Sequence[Path],
        top: int,
        on_fault: Callable[[CaptioningError], None] | None = None,
    ) -> dict[int, HubCaptions]:
        with ThreadPoolExecutor() as pool:
            digests = list(pool.map(_digest, paths))
        return self.captioner.files(paths, digests, top, on_fault)

    def results(
        self,
        *given: str | os.PathLike[str],
        images: str | os.PathLike[str] | None = None,
        top: int = 1,
    ) -> list[dict[str, Any]]:
        """Return the entries that `captioning caption --json` prints, for `captioning.score`."""
        listed = list_named(list(map(Path, given)), None if images is None else Path(images))
        require(not listed.missing, f"found no file for {some(listed.missing)}")
        found = zip(listed.ids(False), self.files(listed.paths, top).values(), strict=True)
        return [{"image_id": image, **self.captioner.entry(answer)} for image, answer in found]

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
        """Return a caption for each picture. With `top`, return lists of that many, best first."""
        require(not rerank, "only an exported system has a re-ranker")
        pictures, count = list_pictures(images), 1 if top is None else top
        paths = [p.source for p in pictures if isinstance(p.source, Path)]
        loose = [p.load()[0] for p in pictures if not isinstance(p.source, Path)]
        filed = iter(self.files(paths, count).values())
        others = iter(self.captioner.images(loose, count))
        ranked = [next(filed if isinstance(p.source, Path) else others).captions for p in pictures]
        return [captions[0] for captions in ranked] if top is None else ranked
