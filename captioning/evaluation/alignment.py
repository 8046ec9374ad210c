"""Detects wrong ids: captions that describe some images well, but not the images they name.

A caption's fit to an image is the cosine of its words with those of the image's references,
weighted by inverse document frequency. With wrong ids, a caption fits its own image no better than
a random image. The same holds for a captioner that ignores the picture, so that case is ruled out.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from captioning.base.errors import CaptioningError
from captioning.evaluation.shifts import Shift, find_shift

SAMPLE = 1000  # images
CHANCE = 2.5  # standard deviations by which captions must beat a random order to be taken as right
# Captions count as alike above this probability that two are equal, or above this mean cosine.
SAME, SIMILAR = 0.03, 0.3
# From this many images on, a captioner that sees anything is expected to beat chance.
MANY = 100
FEW, FEW_NUMBERED = 5, 3  # fewer images are not checked; 3 is for ids like question_id
# Below MANY images: for each number of images, the share of captions that must fit another image.
SHARES, SHARES_NUMBERED = ((5, 15, MANY), (0.8, 0.6, 0.4)), ((5, 15, MANY), (0.6, 0.5, 0.3))
GOOD_FIT = 0.2  # if the median of the best fits is lower, the captions describe no image at all
SURE_FIT = 0.25  # a caption with a higher fit identifies an image
_WORD = re.compile(r"[^\W_]+")
_FUNCTION_WORDS = frozenset(
    "a an the of in on at to with and is are it its his her their that this there for by s".split()
)

type Floats = NDArray[np.float32]


def _bag(texts: Sequence[str]) -> Counter[str]:
    words = _WORD.findall(" ".join(texts).lower())
    return Counter([word.removesuffix("s") for word in words if word not in _FUNCTION_WORDS])


def _vectors(
    bags: Sequence[Counter[str]], columns: Mapping[str, int], weight: Mapping[str, float]
) -> csr_array:
    """Unit vectors. Words without a column still count towards the norm. The default weight is 1."""
    words = [word for bag in bags for word in bag]
    rows = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    values = np.sqrt([count for bag in bags for count in bag.values()])
    values *= [weight.get(word, 1) for word in words]
    values /= np.sqrt(np.bincount(rows, np.square(values))).clip(1e-9)[rows]
    places = np.array([columns.get(word, -1) for word in words], int)
    kept = places >= 0
    entries = values[kept].astype(np.float32), (rows[kept], places[kept])
    return csr_array(entries, shape=(len(bags), len(columns)))


def _weighted(
    said: Sequence[Counter[str]], true: Sequence[Counter[str]]
) -> tuple[csr_array, csr_array, dict[str, int]]:
    """TF-IDF vectors of the captions and of the references, and the columns of their shared words."""
    having = Counter(word for bag in true for word in bag)
    used = sorted({word for bag in said for word in bag} & having.keys())
    columns = {word: column for column, word in enumerate(used)}
    weight = {word: math.log(len(true) / count) for word, count in having.items()}
    return _vectors(said, columns, weight), _vectors(true, columns, weight), columns


def _likeness(bags: Sequence[Counter[str]], columns: Mapping[str, int]) -> tuple[float, float]:
    """The probability that two of the bags have the same words, and the mean cosine of two bags."""
    pairs = len(bags) * (len(bags) - 1)
    same = sum(n * (n - 1) for n in Counter(map(frozenset, bags)).values())
    vectors = _vectors(bags, columns, {})
    cosines = np.square(vectors.sum(0)).sum() - np.square(vectors.data).sum()
    return same / pairs, float(cosines) / pairs


def _are_alike(
    said: Sequence[Counter[str]], true: Sequence[Counter[str]], columns: Mapping[str, int]
) -> bool:
    """Whether the captions resemble each other far more than the references do, as if blind."""
    (same, similar), (usually_same, usually_similar) = (_likeness(b, columns) for b in (said, true))
    return (
        same > max(SAME, 2 * usually_same)
        or similar > max(SIMILAR, usually_similar + 0.2)
        or 5 * len(set(map(frozenset, said))) < len(set(map(frozenset, true)))
    )


def _above_chance(fit: Floats) -> float:
    """The z-score of the diagonal's sum among all permutations of the rows (Hoeffding 1951)."""
    centred = fit - fit.mean(0) - fit.mean(1, keepdims=True) + fit.mean()
    spread = math.sqrt(np.square(centred).sum() / (len(fit) - 1))
    return float(centred.trace()) / spread if spread > 1e-6 else math.inf


def better_images(
    captions: Mapping[str, Sequence[str]], references: Mapping[str, Sequence[str]], numbered: bool
) -> tuple[str, str] | None:
    """None if the ids seem right. Otherwise an image, and another that its caption fits far better."""
    images = sorted(captions)
    if len(images) < (FEW_NUMBERED if numbered else FEW):
        return None
    images = random.Random(0).sample(images, min(SAMPLE, len(images)))
    said, true = [_bag(captions[i][:1]) for i in images], [_bag(references[i]) for i in images]
    ours, theirs, columns = _weighted(said, true)
    fit = (ours @ theirs.T).toarray()
    own, best = fit.diagonal(), fit.max(1)
    if _above_chance(fit) > CHANCE or np.median(best) < GOOD_FIT or _are_alike(said, true, columns):
        return None
    # Among few images, chance may hide a weak captioner. So many captions must also each
    # fit a different image far better than the image that they name.
    elsewhere = set(fit.argmax(1)[(best > SURE_FIT) & (best > 2 * own)].tolist())
    share = np.interp(len(images), *(SHARES_NUMBERED if numbered else SHARES))
    if len(images) < MANY and len(elsewhere) < share * len(images):
        return None
    worst = int((best - own).argmax())
    return images[worst], images[int(fit[worst].argmax())]


def shifted_run(
    captions: Mapping[str, Sequence[str]], references: Mapping[str, Sequence[str]]
) -> tuple[list[str], Shift] | None:
    """Look for shifted captions in the results' order, then the references'. Returns the order too."""
    images = list(captions)
    ours, theirs, _ = _weighted(
        [_bag(captions[image][:1]) for image in images], [_bag(references[i]) for i in images]
    )
    row_of = {image: row for row, image in enumerate(images)}
    listed = [image for image in references if image in row_of]
    for order in [images] if listed == images else [images, listed]:
        rows = [row_of[image] for image in order]
        if shift := find_shift(ours[rows], theirs[rows]):
            return order, shift
    return None


def _example(
    image: str,
    other: str,
    captions: Mapping[str, Sequence[str]],
    references: Mapping[str, Sequence[str]],
) -> str:
    return (
        f"  the caption of {image}: {captions[image][0]!r:.100}\n"
        f"  a reference of {image}: {references[image][0]!r:.100}\n"
        f"  a reference of {other}: {references[other][0]!r:.100}\n"
    )


def check_alignment(
    name: str,
    captions: Mapping[str, Sequence[str]],
    references: Mapping[str, Sequence[str]],
    places: Mapping[str, str],
    numbered: bool,
) -> None:
    """Raise if the ids seem wrong. Mappings are in file order; `places` has each result's row."""
    if shifted := shifted_run(captions, references):
        order, (first, last, offset, clearest) = shifted
        other = order[(clearest + offset) % len(order)]
        distance = f"{abs(offset)} {'row' if abs(offset) == 1 else 'rows'}"
        raise CaptioningError(
            f"{places[order[first]]}: its ids seem to be wrong from about this row on (image "
            f"{order[first]}). In the order of the "
            f"{'results' if order == list(captions) else 'references'}, {last - first + 1:,} "
            f"captions in a row fit the image {distance} {'later' if offset > 0 else 'earlier'} "
            f"better than their own, as here:\n{_example(order[clearest], other, captions, references)}"
            "That happens when an image or a batch is dropped or repeated: write each id together "
            "with its caption. If the ids number the questions, give the question file as "
            "--questions FILE. To score the file as it is, give --trust-ids"
        )
    if found := better_images(captions, references, numbered):
        raise CaptioningError(
            f"{name}: its ids seem to be wrong. Its captions fit other images' references no "
            f"worse than their own, as here:\n{_example(*found, captions, references)}"
            "If the ids number the questions, give the question file as --questions FILE. If "
            "another key names the image, give --image-key. If the captions are not meant to fit, "
            "as a random baseline's are not, give --trust-ids"
        )
