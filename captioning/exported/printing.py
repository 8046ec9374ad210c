"""Print the captions of `captioning caption`, whichever kind of model wrote them."""

import json
import logging
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from captioning.base.errors import CaptioningError, require, some
from captioning.exported.listed import Listed

log = logging.getLogger(__name__)

type OnFault = Callable[[CaptioningError], None]
# A picture, all its captions, and its entry in a results file without `image_id`.
type Captioned = tuple[Path, list[str], dict[str, Any]]


def printable(text: str) -> str:
    """Escape the tabs, line breaks and undecodable bytes that a file name may contain."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_captions(
    caption: Callable[[list[Path], OnFault], Iterable[Captioned]],
    listed: Listed,
    as_json: bool,
    numbered: bool = False,
    failure: str = "could not be read",
) -> None:
    """Print all captions. Name each picture that `caption` fails on, and raise an error at the end."""
    paths, faults = list(dict.fromkeys(listed.paths)), list[CaptioningError]()
    if listed.missing:
        log.warning("found no file for %s", some(listed.missing))

    def on_fault(error: CaptioningError) -> None:
        faults.append(error)
        log.warning("%s", error)

    found = caption(paths, on_fault)
    if as_json:
        entries = {path: entry for path, _, entry in found}
        named = zip(listed.ids(numbered), listed.paths, strict=True)
        lines = (json.dumps({"image_id": i, **entries[p]}) for i, p in named if p in entries)
        print("[", ",\n".join(lines), "]", sep="\n")
    else:
        for path, captions, _ in found:
            for text in captions:
                line = printable(" ".join(text.split()))
                tqdm.write(f"{printable(str(path))}\t{line}", sys.stdout)
    lost, total = len(faults) + len(listed.missing), len(paths) + len(listed.missing)
    require(not lost, f"{lost} of {total} pictures {failure}")
