"""The images of a rehearsal, and the sizes of the real run that they stand for.

Few pictures are extracted. Each stands in for several images, which keep their own captions, so
that batches are full.
"""

from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from captioning.base.devices import pick_device
from captioning.base.files import write_json
from captioning.base.placement import using_device
from captioning.batches.vocabulary import Vocabulary
from captioning.benchmark import nikolaus
from captioning.benchmark.matching import Matcher
from captioning.benchmark.splitting import SplitConfig, hold_out, listed_parts
from captioning.datasets.dataset import (
    PARTS,
    Captions,
    Example,
    read_captions,
    read_images,
    read_lists,
    write_dataset,
)
from captioning.datasets.unreadable import UNREADABLE
from captioning.evaluation.controls import PIPELINE_SAMPLE
from captioning.experiment.matrix import Matrix
from captioning.experiment.params import Params, check_params
from captioning.language.cache import CachedParser
from captioning.language.tokens import words
from captioning.store.artifacts import read_header
from captioning.store.layout import ARTIFACTS, DATASET
from captioning.training.config import TrainConfig

STEPS = 6  # of each training
TRAINING = 256  # images, at least
PICTURES = {"train": 32, "test": 4}  # by pool. Only the second is captioned by slow outside models
SCORED = {"cpu": 48, "cuda": 400}  # images of a part
SURVEY = 500  # images of a pool that are parsed at a time, to see how many a split holds out
PARSE_BYTES = 20  # in memory, for each character of a caption

type Images = NDArray[np.int64]


class Sizes(NamedTuple):
    train: float
    val: float
    test: float
    nouns: float = 0  # further images, which only have a pair's noun


@dataclass(frozen=True)
class Survey:
    images: int
    side: int  # of those, the ones outside the training pool
    sampled: int
    pictures: int
    more_captions: float  # times the sample's
    caption_bytes: int  # of all captions' parses, in memory
    on_gpu: bool
    splits: dict[str, Sizes]
    vocabulary: list[str]
    lists: dict[str, str]  # for a split that has lists, a file of the sample's part of them


def _derived(
    config: SplitConfig, matcher: Matcher, captions: Captions, source: NDArray[np.str_]
) -> tuple[list[Images], Sizes]:
    """Some images of each part, and the parts' sizes, from a random share of each pool."""
    matching, seen, scale = np.zeros(len(source), bool), np.zeros(len(source), bool), {}
    for pool in PICTURES:
        order = np.random.default_rng(0).permutation(np.flatnonzero(source == pool))
        for start in range(0, len(order), SURVEY):
            part = order[start : start + SURVEY]
            seen[part], matching[part] = True, matcher(list(map(captions.of, part))).any(1)
            if matching[order].sum() >= 20:
                break
        scale[pool] = len(order) / max(seen[order].sum(), 1)
    train, val, test = (part[seen[part]] for part in hold_out(matching, source))
    kept = len(val) * config.keep * (config.kind == "rare")
    sizes = (len(train) + kept) * scale["train"], (len(val) - kept) * scale["train"]
    return [train, val, test], Sizes(*sizes, len(test) * scale["test"])


def _listed(path: Path) -> list[Images]:
    left_out = read_header(DATASET / "lists.parquet", "lists").get("left_out", {})
    unreadable = set(left_out.get(UNREADABLE, ()))
    given = [[each for each in ids if each not in unreadable] for ids in nikolaus.read_ids(path)]
    return listed_parts(path, given, read_images(DATASET).ids)


def _noun_images(matcher: Matcher, captions: Captions, side: Images) -> float:
    some = [captions.of(image) for image in np.random.default_rng(0).permutation(side)[:SURVEY]]
    has = (matcher.nouns(some) > 0) & ~matcher(some).any(1, keepdims=True)
    if not has.any():
        return 0
    taken = (PIPELINE_SAMPLE.most / (has.mean(0) * len(side)).clip(1)).clip(
        max=1
    )  # of each pair's images
    return float((has * taken).max(1).mean() * len(side))


def _write(params: Params, chosen: Images, captions: Captions) -> int:
    images, (listed, source) = read_images(DATASET), read_lists(DATASET)
    files = dict(enumerate(images.files))
    if params.regions.backend != "imported":  # which finds an image's features by its file's name
        for pool, count in PICTURES.items():
            own = chosen[source[chosen] == pool].tolist()
            files.update(zip(own, cycle([files[image] for image in own[:count]])))
    examples = [
        Example(images.ids[i], files[i], captions.of(i), listed[i] or None, source[i])
        for i in chosen
    ]
    root = params.prepare.root(DATASET) if params.prepare.pictures else None
    write_dataset(DATASET, root, examples, read_header(DATASET / "lists.parquet", "lists"))
    return len({example.file for example in examples})


def take_sample(values: dict[str, Any], rehearsed: set[str]) -> Survey:
    """Cut the prepared data set down, in place."""
    params, matrix = check_params(values), Matrix(values)
    captions, (listed, source) = read_captions(DATASET), read_lists(DATASET)
    device, side = pick_device(params.device).type, np.flatnonzero(source != "train")
    configs = (matrix.setting(TrainConfig, "train", model) for model in params.models)
    most = max(TRAINING, STEPS * max(c.images_per_batch // c.processes for c in configs))
    order = np.random.default_rng(0).permutation(len(source))  # shared, so that splits overlap
    chosen, sizes, given, parser = np.zeros(len(source), bool), {}, {}, CachedParser(params.parse)
    with using_device(params.device):
        for name, config in params.splits.items():
            matcher = Matcher(config.held_out(), parser)
            if path := config.lists_file():
                parts = given[name] = _listed(path)
                size = Sizes(*map(len, parts))
            elif config.kind == "standard":
                parts = [np.flatnonzero(listed == part) for part in PARTS]
                size = Sizes(*map(len, parts))
            else:
                parts, size = _derived(config, matcher, captions, source)
            sizes[name] = size._replace(nouns=_noun_images(matcher, captions, side))
            counts = (most, SCORED[device] // 2, SCORED[device]) if name in rehearsed else (0, 0, 0)
            for part, count in zip(parts, counts, strict=True):
                chosen[order[np.isin(order, part)][:count]] = True
    ids, lists = read_images(DATASET).ids, {}
    for name, parts in given.items():
        lists[name] = str(ARTIFACTS / "lists" / f"{name}.json")
        own = ([ids[image] for image in part[chosen[part]]] for part in parts)
        write_json(
            Path(lists[name]), dict(zip((f"{p}_images_split" for p in PARTS), own, strict=True))
        )
    trainable = captions.rows_of(np.flatnonzero(source == "train"))
    vocabulary = Vocabulary.build(
        (words(captions.texts[row]) for row in trainable), params.vocabulary
    )
    pictures = _write(params, order[chosen[order]], captions)
    return Survey(
        len(source),
        len(side),
        int(chosen.sum()),
        pictures,
        len(captions.texts) / len(captions.rows_of(np.flatnonzero(chosen))),
        PARSE_BYTES * sum(map(len, captions.texts)),
        device == "cuda",
        sizes,
        vocabulary.words,
        lists,
    )
