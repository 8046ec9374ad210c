"""What `captioning caption` prints and writes."""

import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from tqdm import tqdm

from captioning.base.errors import CaptioningError, require
from captioning.base.files import write_text
from captioning.base.names import bare, image_id
from captioning.exported.given import Picture
from captioning.exported.hub_system import HubSystem
from captioning.exported.loaded import Exported, Result
from captioning.exported.page import page, section

log = logging.getLogger(__name__)


def result_ids(paths: Sequence[Path], numbered: bool) -> list[int | str]:
    """As a caption file has them: COCO's number, or else the file's name; paths if those repeat."""

    def one(path: Path) -> int | str:
        coco = re.fullmatch(r"(coco_[a-z]+\d{4}_)?\d{12}", path.stem, re.IGNORECASE)
        name = bare(path.name)
        return int(name) if (coco or numbered) and name.isdecimal() else path.name

    ids = list(map(one, paths))
    if len(set(map(image_id, ids))) == len(ids):
        return ids
    top = os.path.commonpath([path.absolute().parent for path in paths])
    return [path.absolute().relative_to(top).as_posix() for path in paths]


def _printable(text: str) -> str:
    """A file's name may hold tabs, line ends, and bytes that are no text."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def write_captions(
    system: Exported | HubSystem,
    pictures: Sequence[Picture],
    top: int,
    rerank: bool | None,
    as_json: bool,
    explain: Path | None,
) -> None:
    """Pictures that cannot be read are named, and fail the command once the rest are done."""
    paths = list(dict.fromkeys(Path(str(picture.source)) for picture in pictures))
    numbered = isinstance(system, Exported) and system.manifest.numbered
    ids = dict(zip(paths, result_ids(paths, numbered), strict=True))
    faults: list[CaptioningError] = []

    def on_fault(error: CaptioningError) -> None:
        faults.append(error)
        log.warning("%s", error)

    results: Iterable[Result]
    if isinstance(system, Exported):
        results = system.results(list(map(Picture, paths)), top, rerank, bool(explain), on_fault)
    else:
        require(not (rerank or explain), "--rerank and --explain need an exported system")
        found = zip(paths, system.files(paths, top, on_fault), strict=True)
        results = (Result(Picture(path), captions, None) for path, captions in found if captions)
    entries, sections = [], list[str]()
    for result in results:
        path = Path(str(result.picture.source))
        if as_json:
            ranked = {"captions": result.captions} if top > 1 else {}
            entries.append({"image_id": ids[path], "caption": result.captions[0], **ranked})
        else:
            for caption in result.captions:
                line = _printable(" ".join(caption.split()))
                tqdm.write(f"{_printable(str(path))}\t{line}", sys.stdout)
        if explain:
            sections.append(section(result, len(sections)))
    if as_json:
        print(json.dumps(entries, indent=1))
    if explain and sections and isinstance(system, Exported):
        text = page(system.manifest.system, sections)
        write_text(explain, text.encode(errors="replace").decode())
    require(not faults, f"{len(faults)} of {len(paths)} pictures could not be read")
