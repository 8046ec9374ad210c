"""Noticing wrong ids: captions that describe some pictures well, but not their own.

A caption's fit to an image is the cosine of its words with those of the image's references,
weighted by inverse document frequency. With wrong ids, a caption's own image is as good as a
random one. That holds for a captioner that ignores the picture too, so more evidence is needed.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import CaptioningError

SAMPLE = 1000  # images
CHANCE = 2.5  # standard deviations by which captions must beat a random order to be taken as right
# Captions are alike if two random ones are the same so often, or have this mean cosine.
SAME, SIMILAR = 0.03, 0.3
# From this many images on, a captioner that sees anything is expected to beat chance.
MANY = 100
FEW, FEW_NUMBERED = 5, 3  # below these nothing is said; the second is for ids such as question_id
# Below MANY: numbers of images, and the share of them that must be found under another id.
SHARES, SHARES_NUMBERED = ((5, 15, MANY), (0.8, 0.6, 0.4)), ((5, 15, MANY), (0.6, 0.5, 0.3))
GOOD_FIT, SURE_FIT = 0.2, 0.25  # cosines: the median of the best fits, and one that finds an image
_WORD = re.compile(r"[^\W_]+")
_FUNCTION_WORDS = frozenset(
    "a an the of in on at to with and is are it its his her their that this there for by s".split()
)

type Floats = NDArray[np.float32]


def _bag(texts: Sequence[str]) -> Counter[str]:
    words = (word for text in texts for word in _WORD.findall(text.lower()))
    return Counter(word.removesuffix("s") for word in words if word not in _FUNCTION_WORDS)


def _vectors(
    bags: Sequence[Counter[str]], columns: Mapping[str, int], weight: Mapping[str, float]
) -> Floats:
    """Of length 1, counting the words that have no column too. Words with no weight have 1."""
    vectors = np.zeros((len(bags), len(columns)), np.float32)
    for vector, bag in zip(vectors, bags, strict=True):
        values = {word: math.sqrt(count) * weight.get(word, 1) for word, count in bag.items()}
        length = math.hypot(*values.values()) or 1
        for word in values.keys() & columns.keys():
            vector[columns[word]] = values[word] / length
    return vectors


def _likeness(bags: Sequence[Counter[str]], columns: Mapping[str, int]) -> tuple[float, float]:
    """The chance that two of them have the same words, and their mean cosine."""
    pairs = len(bags) * (len(bags) - 1)
    same = sum(n * (n - 1) for n in Counter(map(frozenset, bags)).values())
    vectors = _vectors(bags, columns, {})
    return same / pairs, float(np.square(vectors.sum(0)).sum() - np.square(vectors).sum()) / pairs


def _are_alike(
    said: Sequence[Counter[str]], true: Sequence[Counter[str]], columns: Mapping[str, int]
) -> bool:
    """As a blind captioner's are, and more so than the references, which may follow a template."""
    (same, similar), (usually_same, usually_similar) = (_likeness(b, columns) for b in (said, true))
    return (
        same > max(SAME, 2 * usually_same)
        or similar > max(SIMILAR, usually_similar + 0.2)
        or 5 * len(set(map(frozenset, said))) < len(set(map(frozenset, true)))
    )


def _above_chance(fit: Floats) -> float:
    """The diagonal's sum, in standard deviations of that of a random order (Hoeffding 1951)."""
    centred = fit - fit.mean(0) - fit.mean(1, keepdims=True) + fit.mean()
    spread = math.sqrt(np.square(centred).sum() / (len(fit) - 1))
    return float(centred.trace()) / spread if spread > 1e-6 else math.inf


def better_images(
    captions: Mapping[str, Sequence[str]], references: Mapping[str, Sequence[str]], numbered: bool
) -> tuple[str, str] | None:
    """If the ids are wrong: an image, and another whose references its caption fits far better."""
    images = sorted(captions)
    if len(images) < (FEW_NUMBERED if numbered else FEW):
        return None
    images = random.Random(0).sample(images, min(SAMPLE, len(images)))
    said, true = [_bag(captions[i][:1]) for i in images], [_bag(references[i]) for i in images]
    having = Counter(word for bag in true for word in bag)
    used = sorted({word for bag in said for word in bag} & having.keys())
    columns = {word: column for column, word in enumerate(used)}
    weight = {word: math.log(len(images) / count) for word, count in having.items()}
    fit = _vectors(said, columns, weight) @ _vectors(true, columns, weight).T
    own, best = fit.diagonal(), fit.max(1)
    if _above_chance(fit) > CHANCE or np.median(best) < GOOD_FIT or _are_alike(said, true, columns):
        return None
    # Among few images, chance may hide a weak captioner. Most captions must then have an image
    # of their own, which is not the one that they name.
    elsewhere = set(fit.argmax(1)[(best > SURE_FIT) & (best > 2 * own)].tolist())
    share = np.interp(len(images), *(SHARES_NUMBERED if numbered else SHARES))
    if len(images) < MANY and len(elsewhere) < share * len(images):
        return None
    worst = int((best - own).argmax())
    return images[worst], images[int(fit[worst].argmax())]


def check_alignment(
    name: str,
    captions: Mapping[str, Sequence[str]],
    references: Mapping[str, Sequence[str]],
    numbered: bool,
) -> None:
    if found := better_images(captions, references, numbered):
        image, other = found
        raise CaptioningError(
            f"{name}: its ids seem to be wrong. Its captions fit other images' references no "
            "worse than their own, as here:\n"
            f"  the caption of {image}: {captions[image][0]!r:.100}\n"
            f"  a reference of {image}: {references[image][0]!r:.100}\n"
            f"  a reference of {other}: {references[other][0]!r:.100}\n"
            "If the ids number the questions, give the question file as --questions FILE. If "
            "another key names the image, give --image-key. If the captions are not meant to fit, "
            "as a random baseline's are not, give --trust-ids"
        )
