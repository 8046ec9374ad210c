"""Control images, on which false alarms are counted.

The references of a control image contain a pair's noun or its modifier, but do not say the pair.
For a relation, one reference contains two of its three concepts.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from captioning.base.files import digest
from captioning.benchmark.concepts import Target
from captioning.benchmark.matching import Captions, Matcher, Rule
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig


class ControlSample(NamedTuple):
    most: int = 500  # the most images for each part of a target, such as a pair's noun
    seed: int = 0


USUAL_SAMPLE = ControlSample()


def drawn(
    references: Captions, lacking: NDArray[np.bool_], sample: ControlSample
) -> NDArray[np.bool_]:
    """Return a mask [images, targets] that keeps `sample.most` of each target's `lacking` images.

    Images are ranked by a hash of their references, and the mask is true up to a cut-off rank. So
    scoring can recover each pair's sample from the captioned images. It leaves out the images that
    were drawn only for other pairs, which would bias the rate.
    """
    most, seed = sample
    lots = np.array([int(digest([seed, sorted(texts)])[:15], 16) for texts in references], np.int64)
    limits = [
        np.sort(lots[column])[most - 1] if column.sum() >= most else lots.max(initial=0)
        for column in lacking.T
    ]
    return lots[:, None] <= np.array(limits, np.int64)


def control_images[K](
    references: Mapping[K, Sequence[str]],
    targets: Sequence[Target],
    parse: ParseConfig,
    rule: Rule | None = None,
    sample: ControlSample = USUAL_SAMPLE,
) -> list[K]:
    """Sample the control images of all targets.

    `references` must cover every image that was not trained on, including the test images. Score
    with the same `sample`.
    """
    matcher, truths = Matcher(targets, CachedParser(parse), rule), list(references.values())
    absent, chosen = matcher(truths) == 0, np.zeros(len(truths), bool)
    for counts in matcher.parts(truths):
        lacking = (counts > 0) & absent
        chosen |= (lacking & drawn(truths, lacking, sample)).any(1)
    return [image for image, kept in zip(references, chosen, strict=True) if kept]
