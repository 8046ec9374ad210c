"""The images that have a pair's noun, or its modifier, but not the pair: there a guess shows."""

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
    most: int = 500  # images of each kind, for one pair
    seed: int = 0


USUAL_SAMPLE = ControlSample()


def drawn(
    references: Captions, lacking: NDArray[np.bool_], sample: ControlSample
) -> NDArray[np.bool_]:
    """[images, targets]: whose lot is no higher than that of the last `lacking` image in the sample.

    A lot comes from the image's references alone. So scoring finds a pair's sample again among the
    captioned images, and leaves out those that only other pairs brought in, which would bias it.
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
    """Give all images of the evaluation side, test images too. Score with the same `sample`."""
    matcher, truths = Matcher(targets, CachedParser(parse), rule), list(references.values())
    absent, chosen = matcher(truths) == 0, np.zeros(len(truths), bool)
    for counts in (matcher.nouns(truths), matcher.modifiers(truths)):
        lacking = (counts > 0) & absent
        chosen |= (lacking & drawn(truths, lacking, sample)).any(1)
    return [image for image, kept in zip(references, chosen, strict=True) if kept]
