"""`compare --html`: the report's page of captions, for two results files."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from captioning.base.errors import some
from captioning.evaluation.api import Scored
from captioning.evaluation.pictures import picture_candidates
from captioning.reporting.browser import write_browser
from captioning.reporting.cases import Said, gather_cases
from captioning.reporting.console import better
from captioning.reporting.markdown import points
from captioning.reporting.tables import label

log = logging.getLogger(__name__)

LEAD = ("net_recall@1", "CIDEr", "pair_precision", "unattested_pairs")


def _lead(scored: Scored) -> list[str]:
    a, b = (scores.estimates for scores in scored.scores)
    gaps = scored.scores[1] - scored.scores[0]
    lines = [
        f"{label(name)}: {100 * a[name].value:.1f} for A and {100 * b[name].value:.1f} for B; B − A is "
        f"{points(b[name] - a[name], signed=True)}: {better(name, gaps, 'B is better', 'A is better')}."
        for name in LEAD
        if name in a and name in b
    ]
    return [*lines, "Scores are times 100, with 95% intervals over images."] if lines else []


def _pictures(folder: Path, files: Mapping[str, str]) -> dict[str, Path]:
    """An image is shown without a picture if the folder has none for it, or several."""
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
        key: Said(name, {image: texts[:top] for image, texts in said.items()})
        for key, name, said in zip("AB", names, scored.systems, strict=True)
    }
    files = {image: scored.files[image] for image in scored.systems[0]}
    cases = gather_cases("", scored.scorer, systems, _pictures(pictures, files) if pictures else {})
    write_browser(" against ".join(names), _lead(scored), {"": cases}, out)
