"""The images that have a pair's noun but not the pair: those on which a guess shows."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from captioning.base.files import digest
from captioning.benchmark.concepts import Target
from captioning.evaluation.matching import Matcher
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig

MOST = 500


def drawn(
    references: Sequence[Sequence[str]], noun_only: NDArray[np.bool_], most: int, seed: int
) -> NDArray[np.bool_]:
    """[images, targets]: whose lot is no higher than that of the target's `most`th noun-only image.

    A lot comes from the image's references alone. So scoring finds a pair's sample again among the
    captioned images, and leaves out those that only other pairs brought in, which would bias it.
    """
    lots = np.array([int(digest([seed, sorted(texts)])[:15], 16) for texts in references], np.int64)
    limits = [
        np.sort(lots[column])[most - 1] if column.sum() >= most else lots.max(initial=0)
        for column in noun_only.T
    ]
    return lots[:, None] <= np.array(limits, np.int64)


def noun_images[K](
    references: Mapping[K, Sequence[str]],
    targets: Sequence[Target],
    parse: ParseConfig,
    most: int = MOST,
    seed: int = 0,
) -> list[K]:
    """Those whose references have a pair's noun but not that pair; for one pair, `most` of them.

    Give all images of the evaluation side, test images too. `score_systems` must get the same
    `most` and `seed` as its `noun_sample`, whose default matches these.
    """
    matcher, truths = Matcher(targets, CachedParser(parse)), list(references.values())
    noun_only = (matcher.nouns(truths) > 0) & (matcher(truths) == 0)
    chosen = (noun_only & drawn(truths, noun_only, most, seed)).any(1)
    return [image for image, kept in zip(references, chosen, strict=True) if kept]
