"""The scorer of one split of a workspace, for the `evaluate` stage and for `report.html`."""

from collections.abc import Mapping
from typing import Any
from zlib import crc32

from captioning.base.errors import require
from captioning.base.names import image_id
from captioning.base.settings import load_settings
from captioning.benchmark.split import Split
from captioning.benchmark.splitting import SplitConfig
from captioning.datasets.dataset import read_captions, read_images
from captioning.datasets.location import PrepareConfig
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.controls import ControlSample
from captioning.evaluation.scoring import Scorer
from captioning.experiment.controls import read_controls
from captioning.language.parsers import ParseConfig
from captioning.store.layout import DATASET, SplitFiles


def image_rows() -> dict[str, int]:
    """Map each image's id, as a scorer spells it, to its row in the data set."""
    return {image_id(name, str(DATASET)): row for row, name in enumerate(read_images(DATASET).ids)}


def split_scorer(name: str, settings: Mapping[str, Any]) -> Scorer:
    """Of the test images, and those that show false alarms. `settings` are the `evaluate` stage's."""
    held_out = load_settings(SplitConfig, settings["split"], "split")
    config = load_settings(EvaluateConfig, settings["evaluate"], "evaluate")
    prepare = load_settings(PrepareConfig, settings["prepare"], "prepare")
    for metric in config.needing("pictures"):
        require(
            prepare.pictures, f"evaluate.metrics has {metric}, but this data set has no pictures"
        )
    files, images, captions = SplitFiles(name), read_images(DATASET), read_captions(DATASET)
    split, part, root = Split.read(files.split), settings["part"], prepare.root(DATASET)
    scored, controls = split.part(part).tolist(), read_controls(files, split, part)
    keys = {image: image_id(images.ids[image], str(DATASET)) for image in (*scored, *controls)}
    return Scorer(
        {key: captions.of(image) for image, key in keys.items()},
        held_out.held_out(),
        config,
        load_settings(ParseConfig, settings["parse"], "parse"),
        seed=crc32(name.encode()),  # so that groups can be averaged as independent
        scored=[keys[image] for image in scored],
        control_sample=ControlSample(held_out.controls),
        corpus=captions.texts,
        concepts=held_out.concept_sets(),
        files={key: images.files[image] for image, key in keys.items()},
        pictures={key: root / images.files[image] for image, key in keys.items()},
    )
