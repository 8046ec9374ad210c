"""Whether what a run has still to write fits on the disk."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

from captioning.base.errors import require
from captioning.experiment.params import Params
from captioning.experiment.plan import Plan
from captioning.store.extracted import extracted_folder
from captioning.store.layout import ARTIFACTS, REGIONS
from captioning.vision.extractors.base import Importer
from captioning.workspace.stage_kinds import outputs

log = logging.getLogger(__name__)

GB = 10**9


@dataclass(frozen=True)
class Download:
    images: int
    archives: int
    peak: float  # bytes: all of it unpacked, beside its largest archive


DOWNLOADS = {"flickr8k": Download(8_091, 2, 2.3 * GB), "coco": Download(123_287, 2, 34 * GB)}


def _stored(folder: Path) -> int:
    return sum(shard.stat().st_size for shard in folder.glob("*.arrow"))


def _features(size: int, here: Path) -> list[tuple[Path, float]]:
    """Twice their size, since DVC copies them before it links them back; and once in the cache."""
    if abs(_stored(REGIONS) - size) < size / 10:
        return []
    cache = extracted_folder()  # its largest recipe may be this one, half done
    return [(here, 2 * size), (cache, max(size - max(map(_stored, cache.iterdir()), default=0), 0))]


def _checkpoints(params: Params, plan: Plan, images: int) -> float:
    """A rough figure, from UpDown's LSTMs and a vocabulary that grows to COCO's."""
    hidden, words = params.network.hidden, 30 * images**0.5
    trainings = plan.of_kind("train", "self_critical")
    waiting = sum(not outputs(stage)[0].exists() for stage in trainings)
    # One training's resume state is four times its weights.
    return float((waiting + 4 if waiting else 0) * 4 * hidden * (30 * hidden + 2 * words))


def check_disk(params: Params, plan: Plan, images: int, bytes_an_image: int) -> str:
    """Only sizes that are known can stop a run. The estimate for checkpoints gives a warning."""
    here = ARTIFACTS if ARTIFACTS.exists() else Path()
    coming = _features(images * bytes_an_image, here)
    if params.prepare.download:
        root, download = params.prepare.root(here), DOWNLOADS[params.prepare.dataset]
        if len(list(root.glob(".*.done"))) < download.archives:
            coming.append((root, download.peak))
    needs: dict[Path, float] = {here: 0}
    for folder, size in coming:
        place = next((p for p in needs if p.stat().st_dev == folder.stat().st_dev), folder)
        needs[place] = needs.get(place, 0) + size
    lines = []
    for place, known in needs.items():
        need = known + (_checkpoints(params, plan, images) if place == here else 0)
        free = shutil.disk_usage(place).free
        line = f"about {need / GB:.1f} GB to write at {place.absolute()}, {free / GB:.1f} GB free"
        require(known <= free, f"{line}: free some space, or move to a larger disk")
        if need > free:
            log.warning("the disk may fill up: %s", line)
        lines.append(line)
    imported = isinstance(params.regions.part, Importer)
    return "; ".join(lines) + (" (imported features not counted)" if imported else "")
