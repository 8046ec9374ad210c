"""The images that a score is taken over, and what their references say."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.benchmark.matching import Captions, Counts, Matcher, Parts
from captioning.evaluation.controls import ControlSample, drawn
from captioning.evaluation.files import ByImage

type Mask = NDArray[np.bool_]


def _ordered(images: Iterable[str]) -> list[str]:
    return sorted(images, key=lambda image: (len(image), image))


@dataclass(frozen=True)
class Panel:
    """The scored images and the control images, with their references' counts [images, targets]."""

    images: list[str]  # the scored images, followed by the control images for false alarms
    scored: int
    matching: Counts  # how many references say the target
    parts: Parts[Counts]  # how many have each part of it, such as its noun
    in_sample: Parts[Mask]  # the images on which each part's false alarms may be counted
    in_plain_sample: Mask  # the images on which plain false alarms are counted

    @classmethod
    def of(
        cls,
        captioned: Collection[str],
        scored: Collection[str] | None,
        references: ByImage,
        matcher: Matcher,
        sample: ControlSample | None,
        pair_images: Collection[str] | None = None,
    ) -> Self:
        """Build the panel. The control `sample` is drawn from all `references`, captioned or not.

        If `pair_images` is given, the images were chosen for showing a pair. They are then not a
        fair sample of the images with only one of its words, so there are no control images.
        """
        known = set(captioned)
        first = _ordered(known if scored is None else known.intersection(scored))
        require(first, "none of the images to score has a caption")
        images = [*first, *_ordered((references.keys() if sample else known) - set(first))]
        truths = [references.get(image, ()) for image in images]
        matching, words = matcher(truths), matcher.parts(truths)
        sampled = [
            drawn(truths, (counts > 0) & (matching == 0), sample) if sample else counts >= 0
            for counts in words
        ]
        rows = [row for row, image in enumerate(images) if image in known]
        parts: Parts[Counts] = Parts._make(counts[rows] for counts in words)
        kept = [images[row] for row in rows]
        sampled = [own[rows] & (pair_images is None) for own in sampled]
        plain = np.array([[pair_images is None or image in pair_images] for image in kept])
        return cls(kept, len(first), matching[rows], parts, Parts._make(sampled), plain)

    def without(self, captions: Captions, matcher: Matcher) -> Self:
        """Return the panel with these captions removed from each image's references."""
        return replace(
            self,
            matching=self.matching - matcher(captions),
            parts=Parts._make(map(np.subtract, self.parts, matcher.parts(captions))),
        )

    @property
    def present(self) -> Mask:
        """A mask [scored images, targets] of the targets that some reference says."""
        return self.matching[: self.scored] > 0

    @property
    def modifiers(self) -> Counts:
        return self.parts.modifier

    @property
    def controls(self) -> Parts[Mask]:
        """For each part of a target, the sampled images that have the part but not the target."""
        return Parts._make(
            (counts > 0) & (self.matching == 0) & sampled
            for counts, sampled in zip(self.parts, self.in_sample, strict=True)
        )

    @property
    def noun_only(self) -> Mask:
        return self.controls.noun

    @property
    def modifier_only(self) -> Mask:
        """For a relation, these are the images that have its predicate with either noun."""
        controls = self.controls
        return controls.modifier | controls.object_modifier
