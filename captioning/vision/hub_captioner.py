"""Caption pictures with a transformers image-to-text model, and keep the captions in the cache."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from PIL import Image
from tqdm import tqdm

from captioning.base.devices import pick_device, precision_on
from captioning.base.errors import CaptioningError, require
from captioning.base.images import load_batches, load_image
from captioning.base.placement import DeviceName
from captioning.base.protocol import CUT, MAX_TOKENS, PROTOCOL, Protocol
from captioning.store.extracted import Extracted
from captioning.store.shards import Job
from captioning.vision.hub_checkpoint import find_checkpoint
from captioning.vision.hub_network import HubCaptions, HubNetwork, HubSettings, Sampling

log = logging.getLogger(__name__)

BATCH_SIZE, MAX_TOP = 8, 100
KEPT_EVERY = 16  # pictures between writes to the cache, or one batch if that is larger
VERSION = 2  # of the cache's entries: raise it if the same request would give other captions


def _compute(
    top: int, size: int, network: HubNetwork, paths: Sequence[Path]
) -> Iterator[list[HubCaptions]]:
    for images in load_batches(paths, network.prepare, size):
        yield network(images, top)


def _table(answers: list[HubCaptions]) -> pa.Table:
    return pa.Table.from_pylist(
        [{**vars(answer), "protocol": json.dumps(answer.protocol)} for answer in answers]
    )


def _fault(path: Path) -> CaptioningError | None:
    try:
        load_image(path, at_least=1)
    except CaptioningError as error:
        return error
    return None


def _unreadable(
    paths: dict[int, Path], on_fault: Callable[[CaptioningError], None] | None
) -> Iterator[int]:
    """Yield the rows of unreadable pictures, so that they are found before captioning starts."""
    with ThreadPoolExecutor(4) as pool:
        faults = tqdm(pool.map(_fault, paths.values()), "pictures", len(paths), delay=2)
        for fault, row in zip(faults, paths, strict=True):
            if fault:
                if on_fault is None:
                    raise fault
                on_fault(fault)
                yield row


class HubCaptioner:
    """Loads the weights only if some picture is not cached. The precision is fixed at construction."""

    def __init__(
        self,
        name: str,
        device: torch.device | DeviceName = "auto",
        prompt: str | None = None,
        max_tokens: int = MAX_TOKENS,
        tiles: bool = False,
        batch_size: int | None = None,
        revision: str | None = None,
        sampling: Sampling | None = None,
        choose: Callable[[HubCaptions, int], HubCaptions] = lambda answer, top: answer,
    ) -> None:
        """With `sampling`, `choose` picks the best `top` of all the captions of a picture."""
        self.choose = choose
        self.device = pick_device(device) if isinstance(device, str) else device
        if batch_size is None:  # on a CPU, the tiles of one picture are a large enough batch
            batch_size = 1 if tiles and self.device.type == "cpu" else BATCH_SIZE
        for key, value in (("max_tokens", max_tokens), ("batch_size", batch_size)):
            require(
                isinstance(value, int) and value > 0, f"{key} must be at least 1, not {value!r}"
            )
        self.batch_size, precision = batch_size, precision_on(self.device)
        self.request = HubSettings(
            find_checkpoint(name, revision), prompt or None, max_tokens, tiles, precision, sampling
        )
        self._network: HubNetwork | None = None
        self._library = version("transformers")

    def load(self) -> HubNetwork:
        self._network = self._network or HubNetwork(self.request, self.device)
        return self._network

    def _checked(self, top: int) -> int:
        require(
            isinstance(top, int) and 1 <= top <= MAX_TOP,
            f"top must be from 1 to {MAX_TOP}, not {top!r}",
        )
        return top

    def _finish(self, answers: list[HubCaptions], top: int) -> list[HubCaptions]:
        answers = [self.choose(answer, top) for answer in answers]
        if cut := sum(answer.cut[0] for answer in answers):
            message = "%d of %d captions were cut off at the limit of %d tokens"
            log.warning(message, cut, len(answers), self.request.max_tokens)
        return answers

    def _protocol(self, answer: HubCaptions) -> Protocol:
        model, base = self.request.checkpoint, self.request.checkpoint.base
        return {
            "model": model.name,
            "revision": model.revision,
            **({"base_model": base.name, "base_revision": base.revision} if base else {}),
            **answer.protocol,
            "transformers": self._library,
        }

    def entry(self, answer: HubCaptions) -> dict[str, Any]:
        """Build a results entry without its `image_id`. Truncated captions are dropped, except the best."""
        best, *others = answer.captions
        whole = [text for text, cut in zip(others, answer.cut[1:], strict=True) if not cut]
        return {
            "caption": best,
            **({"captions": [best, *whole]} if others else {}),
            **({CUT: True} if answer.cut[0] else {}),
            PROTOCOL: self._protocol(answer),
        }

    def images(self, images: Sequence[Image.Image], top: int = 1) -> list[HubCaptions]:
        """Caption pictures that are in memory. Their captions are not cached."""
        top, answers = self._checked(top), list[HubCaptions]()
        for batch in batched(images, self.batch_size):
            network = self.load()
            answers += network(list(map(network.prepare, batch)), top)
        return self._finish(answers, top)

    def _cache(self, top: int) -> Extracted:
        request, model = self.request, self.request.checkpoint
        weights = [model.revision, model.base and model.base.revision]
        settings = [request.prompt, request.max_tokens, request.tiles, request.precision, top]
        job: Job[HubNetwork, HubCaptions] = Job(
            name="caption",
            unit="image",
            recipe=[VERSION, self._library, *weights, *settings, *(request.sampling or ())],
            load=self.load if self._network else partial(HubNetwork, request, self.device),
            compute=partial(_compute, self._checked(top), self.batch_size),
            table=_table,
        )
        return Extracted(job)

    def files(
        self,
        paths: Sequence[Path],
        digests: Sequence[str],
        top: int = 1,
        on_fault: Callable[[CaptioningError], None] | None = None,
    ) -> dict[int, HubCaptions]:
        """Caption files, and key the results by index in `paths`. `digests` hash the files' bytes.

        With `on_fault`, unreadable pictures are reported to that function and skipped.
        """
        cache = self._cache(top)
        new = {row: paths[row] for row, name in enumerate(digests) if name not in cache}
        broken = set(_unreadable(new, on_fault))
        good = [row for row in range(len(paths)) if row not in broken]
        names = [digests[row] for row in good]
        with redirect_stdout(sys.stderr):  # standard output is for the captions
            size = self.batch_size * max(1, KEPT_EVERY // self.batch_size)
            cache.fill([paths[row] for row in good], names, size)
        rows = cache.take(names).to_pylist() if names else []
        answers = [HubCaptions(r["captions"], r["cut"], json.loads(r["protocol"])) for r in rows]
        return dict(zip(good, self._finish(answers, top), strict=True))
