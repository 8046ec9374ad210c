"""`compare --html`: the report's page of captions, for two results files."""

from collections.abc import Sequence
from pathlib import Path

from captioning.evaluation.api import Scored
from captioning.evaluation.pictures import find_pictures
from captioning.language.cache import CachedParser
from captioning.reporting.browser import write_browser
from captioning.reporting.cases import Said, gather_cases
from captioning.reporting.console import HEADLINE, better
from captioning.reporting.markdown import points
from captioning.reporting.tables import label


def _lead(scored: Scored) -> list[str]:
    a, b = (scores.estimates for scores in scored.scores)
    gaps = scored.scores[1] - scored.scores[0]
    lines = [
        f"{label(name)}: {100 * a[name].value:.1f} for A and {100 * b[name].value:.1f} for B; B − A is "
        f"{points(b[name] - a[name], signed=True)}: {better(name, gaps, 'B is better', 'A is better')}."
        for name in HEADLINE
        if name in a and name in b
    ]
    return lines + ["Scores are times 100, with 95% intervals over images."] * bool(lines)


def write_comparison(
    scored: Scored, names: Sequence[str], top: int, pictures: Path | None, out: Path
) -> None:
    prose = scored.scorer.matcher.rule == "prose"
    systems = {
        key: Said(name, {image: texts[:top] for image, texts in said.items()}, prose=prose)
        for key, name, said in zip("AB", names, scored.systems, strict=True)
    }
    images = list(scored.systems[0])
    paths = find_pictures(pictures, [scored.files[image] for image in images]) if pictures else []
    cases = gather_cases(
        "",
        scored.pairs,
        {image: scored.references[image] for image in images},
        systems,
        CachedParser(scored.parse),
        dict(zip(images, paths, strict=False)),
    )
    write_browser(" against ".join(names), _lead(scored), [cases], out)
