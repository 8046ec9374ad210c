"""The captions of outside systems for one split's images, as COCO results."""

import random
from itertools import count, starmap
from pathlib import Path

import numpy as np

from captioning.base.errors import require
from captioning.base.files import write_json
from captioning.benchmark.split import Split
from captioning.datasets.caption_files import Entry
from captioning.datasets.dataset import read_captions, read_images, read_lists
from captioning.datasets.location import PrepareConfig
from captioning.evaluation.coverage import require_all
from captioning.evaluation.files import read_results_for
from captioning.experiment.matrix import Matrix
from captioning.experiment.outside import OutsideConfig, outside_on
from captioning.experiment.split_nouns import read_nouns
from captioning.store.artifacts import mark_unused
from captioning.store.layout import DATASET, SplitFiles
from captioning.systems.config import DecodeConfig


def _sampled(wanted: list[int], size: int, part: str) -> list[int]:
    """Drawn from the whole side and not from the split, so that splits share their captions."""
    files, source = read_images(DATASET).files, read_lists(DATASET)[1]
    side = {*np.flatnonzero((source != "train") == (part == "test")).tolist(), *wanted}
    ordered = sorted(side, key=files.__getitem__)
    drawn = set(random.Random(0).sample(ordered, min(size, len(ordered))))
    return [image for image in wanted if image in drawn]


def _captions(matrix: Matrix, config: OutsideConfig, wanted: list[int]) -> dict[int, list[str]]:
    images = read_images(DATASET)
    if config.results:
        said = read_captions(DATASET)
        known = zip(images.ids, images.files, map(said.of, count()), strict=False)
        given, _ = read_results_for(Path(config.results), list(starmap(Entry, known)))
        return {image: given[image] for image in wanted if image in given}
    from captioning.base.devices import tune_process  # only now, with torch
    from captioning.vision.hub_captioner import caption_files

    assert config.model
    tune_process()
    paths = images.paths(matrix.shared(PrepareConfig, "prepare").root(DATASET))
    found = caption_files(
        config.model,
        [paths[image] for image in wanted],
        [images.digests[image] for image in wanted],
        matrix.params["device"],
        config.prompt,
        config.top,
        config.max_tokens,
        config.tiles,
    )
    return dict(zip(wanted, found, strict=True))


def store_outside(matrix: Matrix, split: str) -> None:
    files, part = SplitFiles(split), matrix.shared(DecodeConfig, "decode").part
    mark_unused(files.outside)
    for name, config in outside_on(matrix.params, split).items():
        scored, ids = Split.read(files.split).part(part).tolist(), read_images(DATASET).ids
        wanted = [*scored, *read_nouns(split, part).tolist()]
        if config.sample:
            wanted = _sampled(wanted, config.sample, part)
        found = _captions(matrix, config, wanted)
        whose = f"{'the sample of ' if config.sample else ''}the split {split}"
        require_all(f"outside.{name}", {ids[i] for i in found}, [ids[i] for i in wanted], whose)
        require(
            len(found.keys() & set(scored)) > 1,
            f"outside.{name}: its sample has fewer than 2 of the {len(scored):,} {part} images of "
            f"{split}",
        )
        results = [
            {"image_id": ids[image], "caption": captions[0], "captions": captions}
            for image, captions in found.items()
        ]
        write_json(files.outside / f"{name}.json", results)
