"""`compare --html`: write a page like `report.html` for two results files."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from captioning.base.errors import some
from captioning.evaluation.api import Scored
from captioning.evaluation.coverage import NO_NET_RECALL
from captioning.evaluation.lengths import length_mismatch
from captioning.evaluation.pictures import picture_candidates
from captioning.evaluation.scoring import HELD_OUT_CIDER, ONLY_PAIR_IMAGES
from captioning.reporting.browser import write_browser
from captioning.reporting.cases import SystemCaptions, gather_cases
from captioning.reporting.console import better, leading
from captioning.reporting.markdown import in_points, points
from captioning.reporting.tables import label

log = logging.getLogger(__name__)

LEAD = 4  # scores at the top of the page


def _lead(scored: Scored) -> list[str]:
    a, b = scored.scores
    gaps = b - a
    lines = [
        f"{label(name)}: {in_points(a.headline[name])} for A and {in_points(b.headline[name])} for B; "
        f"B − A is {points(gaps.estimates[name], signed=True)}: "
        f"{better(name, a, b, gaps, 'B is better', 'A is better')}."
        for name in [n for n in leading(gaps.headline, a, b) if n != HELD_OUT_CIDER][:LEAD]
    ]
    notes = [" ".join(filter(None, [length_mismatch(a, "A's"), length_mismatch(b, "B's")]))]
    notes += lines and [*lines, "Scores are times 100, with 95% intervals over images."]
    return list(filter(None, [*notes, a.details.get(ONLY_PAIR_IMAGES) and NO_NET_RECALL]))


def _pictures(folder: Path, files: Mapping[str, str]) -> dict[str, Path]:
    """Find each image's file. An image with no match in `folder`, or several, gets no picture."""
    candidates = dict(zip(files, picture_candidates(folder, list(files.values())), strict=True))
    if lost := [files[image] for image, paths in candidates.items() if len(paths) != 1]:
        log.warning(
            "%s has no picture, or several, for %d of the images, so the page shows their captions "
            "alone: %s",
            folder,
            len(lost),
            some(lost),
        )
    return {image: paths[0] for image, paths in candidates.items() if len(paths) == 1}


def write_comparison(
    scored: Scored, names: Sequence[str], top: int, pictures: Path | None, out: Path
) -> None:
    systems = {
        key: SystemCaptions(name, {image: texts[:top] for image, texts in said.items()})
        for key, name, said in zip("AB", names, scored.systems, strict=True)
    }
    files = {image: scored.files[image] for image in scored.systems[0]}
    cases = gather_cases("", scored.scorer, systems, _pictures(pictures, files) if pictures else {})
    write_browser(" against ".join(names), _lead(scored), {"": cases}, out)
