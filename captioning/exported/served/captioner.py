"""Caption pictures through a server: several requests at once, and only for what is not cached."""

import asyncio
import logging
import random
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from captioning.base.errors import CaptioningError, some
from captioning.base.files import file_digest
from captioning.base.progress import DELAY, progress
from captioning.base.protocol import PROTOCOL
from captioning.exported.printing import Captioned, OnFault
from captioning.exported.served.answer import Answer
from captioning.exported.served.cache import AnswerCache
from captioning.exported.served.client import (
    ChatClient,
    Limits,
    RequestFailed,
    ServerUnusable,
    hiding_key_in_logs,
)
from captioning.exported.served.endpoint import Endpoint
from captioning.exported.served.request import ChatRequest

log = logging.getLogger(__name__)

FAILURES_IN_A_ROW = 10  # after this many, the fault is the server's and not a picture's
RERUN = "Answers so far are kept, and the same command asks only for the rest"


def _digests(paths: Sequence[Path], on_fault: OnFault) -> Iterator[tuple[Path, str]]:
    for path in progress(paths, "pictures", "image"):
        try:
            yield path, file_digest(path)
        except OSError as error:
            on_fault(CaptioningError(f"cannot read the image {path}: {error.strerror}"))


def _warn_of_gaps(answers: Collection[tuple[Path, Answer]]) -> None:
    gaps = {
        "were refused": [path for path, answer in answers if answer.is_refused],
        "were cut off at the token limit": [path for path, answer in answers if answer.is_cut],
        "are empty": [p for p, a in answers if not (a.text or a.is_refused or a.is_cut)],
    }
    for what, paths in gaps.items():
        if paths:
            log.warning("%d of %d answers %s: %s", len(paths), len(answers), what, some(paths, 3))


@dataclass(frozen=True)
class ServedCaptioner:
    endpoint: Endpoint
    request: ChatRequest
    limits: Limits

    async def _ask(
        self, pictures: dict[str, Path], cache: AnswerCache
    ) -> dict[str, CaptioningError]:
        """Put each picture's answer in the cache, and return the errors. Both are keyed by digest."""
        # Shuffled, or a rerun would begin with all the pictures that always fail, and give up.
        waiting = random.sample(list(pictures), len(pictures))
        errors, in_a_row, unusable = dict[str, CaptioningError](), 0, ""

        async def work() -> None:
            nonlocal in_a_row, unusable
            while waiting and not unusable:
                name = waiting.pop()
                try:
                    answer = await client.ask(pictures[name])
                except ServerUnusable as error:
                    unusable = str(error)
                except RequestFailed as error:
                    errors[name], in_a_row = error, in_a_row + 1
                    if in_a_row >= FAILURES_IN_A_ROW and waiting:
                        unusable = f"{in_a_row} requests in a row failed. In the last, {error}"
                except CaptioningError as error:  # the picture cannot be read
                    errors[name] = error
                else:
                    cache.put(name, answer)
                    in_a_row = 0
                if errors:
                    bar.set_postfix(failed=len(errors), refresh=False)
                bar.update()

        async with aclosing(ChatClient(self.endpoint, self.request, self.limits)) as client:
            with tqdm(desc="caption", total=len(waiting), unit="image", delay=DELAY) as bar:
                await asyncio.gather(*(work() for _ in range(self.limits.concurrency)))
        if unusable:
            raise CaptioningError(f"{unusable}\n{RERUN}")
        return errors

    def captions(
        self, paths: Sequence[Path], on_fault: OnFault, with_protocol: bool = True
    ) -> Iterator[Captioned]:
        """Yield the answers in the order of `paths`. Copies of a picture share one request."""
        protocol = self.request.protocol(self.endpoint.url)
        cache, digests = AnswerCache(protocol), dict(_digests(paths, on_fault))
        missing = {name: path for path, name in digests.items() if cache.get(name) is None}
        if kept := sum(name not in missing for name in digests.values()):
            tqdm.write(
                f"caption: {kept:,} of {len(paths):,} answers are in {cache.folder}", sys.stderr
            )
        with hiding_key_in_logs(self.endpoint):
            errors = asyncio.run(self._ask(missing, cache)) if missing else {}
        answers = []
        for path, name in digests.items():
            if answer := cache.get(name):
                answers.append((path, answer))
            else:
                error = errors.get(name) or RequestFailed("its answer was deleted from the cache")
                named = isinstance(error, RequestFailed) or path != missing.get(name)
                on_fault(CaptioningError(f"{path}: {error}") if named else error)
        _warn_of_gaps(answers)
        for path, answer in answers:
            made = {"served_model": answer.model or None, PROTOCOL: protocol}
            yield path, [answer.caption], answer.entry() | (made if with_protocol else {})
