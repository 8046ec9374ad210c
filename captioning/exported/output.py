"""Run `captioning caption` on an export or a Hub model, and write its `--explain` page."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from captioning.base.errors import require
from captioning.base.files import write_text
from captioning.base.protocol import PROTOCOL
from captioning.exported.given import Picture
from captioning.exported.hub_system import HubSystem
from captioning.exported.listed import Listed
from captioning.exported.loaded import Exported
from captioning.exported.page import ExplainPage
from captioning.exported.printing import Captioned, OnFault, print_captions


@dataclass(frozen=True)
class OutputOptions:
    top: int
    rerank: bool | None
    as_json: bool
    protocol: bool  # whether the JSON records a Hub model's prompt and settings
    explain: Path | None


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
    def caption(paths: list[Path], on_fault: OnFault) -> Iterator[Captioned]:
        if isinstance(system, Exported):
            return _by_export(system, paths, wanted, on_fault)
        return _by_hub_model(system, paths, wanted, on_fault)

    numbered = isinstance(system, Exported) and system.manifest.numbered
    print_captions(caption, listed, wanted.as_json, numbered)
