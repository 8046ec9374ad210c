"""Print the captions of `captioning caption`, and write its `--explain` page."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import write_text
from captioning.base.protocol import PROTOCOL
from captioning.exported.given import Picture
from captioning.exported.hub_system import HubSystem
from captioning.exported.listed import Listed
from captioning.exported.loaded import Exported
from captioning.exported.page import ExplainPage

log = logging.getLogger(__name__)

type OnFault = Callable[[CaptioningError], None]
# A picture, all its captions, and its entry in a results file without `image_id`.
type Captioned = tuple[Path, list[str], dict[str, Any]]


@dataclass(frozen=True)
class OutputOptions:
    top: int
    rerank: bool | None
    as_json: bool
    protocol: bool  # whether the JSON records a Hub model's prompt and settings
    explain: Path | None


def _printable(text: str) -> str:
    """Escape the tabs, line breaks and undecodable bytes that a file name may contain."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _by_export(
    system: Exported, paths: list[Path], wanted: OutputOptions, on_fault: OnFault
) -> Iterator[Captioned]:
    pictures, page = list(map(Picture, paths)), ExplainPage(system.manifest)
    for result in system.results(
        pictures, wanted.top, wanted.rerank, bool(wanted.explain), on_fault
    ):
        ranked = {"captions": result.captions} if wanted.top > 1 else {}
        entry = {"caption": result.captions[0], **ranked}
        yield Path(str(result.picture.source)), result.captions, entry
        if wanted.explain:
            page.add(result)
    if wanted.explain and page.sections:
        write_text(wanted.explain, page.html().encode(errors="replace").decode())


def _by_hub_model(
    system: HubSystem, paths: list[Path], wanted: OutputOptions, on_fault: OnFault
) -> Iterator[Captioned]:
    require(not (wanted.rerank or wanted.explain), "--rerank and --explain need an exported system")
    for row, answer in system.files(paths, wanted.top, on_fault).items():
        entry = system.captioner.entry(answer)
        if not wanted.protocol:
            del entry[PROTOCOL]
        yield paths[row], answer.captions, entry


def write_captions(system: Exported | HubSystem, listed: Listed, wanted: OutputOptions) -> None:
    """Print all captions. If any picture is unreadable, name it, and raise an error at the end."""
    paths, faults = list(dict.fromkeys(listed.paths)), list[CaptioningError]()
    if listed.missing:
        log.warning("found no file for %s", some(listed.missing))

    def on_fault(error: CaptioningError) -> None:
        faults.append(error)
        log.warning("%s", error)

    if isinstance(system, Exported):
        numbered, found = system.manifest.numbered, _by_export(system, paths, wanted, on_fault)
    else:
        numbered, found = False, _by_hub_model(system, paths, wanted, on_fault)
    if wanted.as_json:
        entries = {path: entry for path, _, entry in found}
        named = zip(listed.ids(numbered), listed.paths, strict=True)
        lines = (json.dumps({"image_id": i, **entries[p]}) for i, p in named if p in entries)
        print("[", ",\n".join(lines), "]", sep="\n")
    else:
        for path, captions, _ in found:
            for caption in captions:
                line = _printable(" ".join(caption.split()))
                tqdm.write(f"{_printable(str(path))}\t{line}", sys.stdout)
    lost, total = len(faults) + len(listed.missing), len(paths) + len(listed.missing)
    require(not lost, f"{lost} of {total} pictures could not be read")
