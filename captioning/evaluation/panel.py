"""The images that a score is taken over, and what their references say."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.evaluation.files import ByImage
from captioning.evaluation.matching import Counts, Matcher
from captioning.evaluation.nouns import drawn


def _ordered(images: Iterable[str]) -> list[str]:
    return sorted(images, key=lambda image: (len(image), image))


def scored_images(captioned: Collection[str], scored: Collection[str] | None) -> list[str]:
    images = _ordered(captioned if scored is None else set(captioned) & set(scored))
    require(images, "none of the images to score has a caption")
    return images


@dataclass(frozen=True)
class Panel:
    """Arrays are [images, targets]."""

    images: list[str]  # the scored ones, then those that count only towards noun false alarms
    scored: int
    matching: Counts  # how many references say the target
    nouns: Counts  # how many have its noun
    sampled: NDArray[np.bool_]  # may the image count towards the target's noun false alarms?

    @classmethod
    def of(
        cls,
        captioned: Collection[str],
        scored: Collection[str] | None,
        references: ByImage,
        matcher: Matcher,
        noun_sample: tuple[int, int],
    ) -> Self:
        first = scored_images(captioned, scored)
        images = first if scored is None else [*first, *_ordered(references.keys() - set(first))]
        truths = [references[image] for image in images]
        matching, nouns = matcher(truths), matcher.nouns(truths)
        noun_only = (nouns > 0) & (matching == 0)
        sampled = (
            np.ones_like(noun_only) if scored is None else drawn(truths, noun_only, *noun_sample)
        )
        counts, known = (noun_only & sampled).any(1), set(captioned)
        rows = [
            i for i, image in enumerate(images) if i < len(first) or (counts[i] and image in known)
        ]
        return cls(
            [images[i] for i in rows], len(first), matching[rows], nouns[rows], sampled[rows]
        )

    @property
    def present(self) -> NDArray[np.bool_]:
        """For the scored images only."""
        return self.matching[: self.scored] > 0

    @property
    def noun_only(self) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = (self.nouns > 0) & (self.matching == 0) & self.sampled
        return found
