"""Do an image's prototypes mention the concepts that it shows? RAC's table 6."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from captioning.data.dataset import Captions
from captioning.evaluation.recall import count_saying
from captioning.language.cache import CachedParser
from captioning.language.concepts import Pair, Target
from captioning.language.tokens import pieces


def concept_hits(
    chosen: NDArray[np.int64],
    captions: Captions,
    images: NDArray[np.int64],
    targets: Sequence[Target],
    parser: CachedParser,
) -> dict[str, dict[str, int]]:
    """For each target: its images, and of those the ones whose prototypes have its words."""
    matching = count_saying([captions.of(image) for image in images], targets, parser) > 0
    hits = {}
    for target, there in zip(targets, matching.T, strict=True):
        said = [
            {piece for row in rows[rows >= 0] for piece, _ in pieces(captions.texts[row])}
            for rows in chosen[images[there]]
        ]
        parts = {"noun": target.noun, "other": target.other} if isinstance(target, Pair) else {}
        counts = {
            name: sum(map(part.may_be_in, said)) for name, part in {**parts, "all": target}.items()
        }
        hits[target.name] = {"images": len(said), **counts}
    return hits
