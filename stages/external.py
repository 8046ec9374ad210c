"""Gather a split's captions from a system that was trained elsewhere, as COCO results."""

import random
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from captioning.base.errors import require
from captioning.base.files import write_json
from captioning.base.protocol import CUT, PROTOCOL
from captioning.benchmark.split import Split
from captioning.datasets.caption_files import Entry
from captioning.datasets.dataset import read_captions, read_images, read_lists
from captioning.datasets.location import PrepareConfig
from captioning.evaluation.answers import Source
from captioning.evaluation.coverage import require_all
from captioning.evaluation.files import FileOptions, read_results_for
from captioning.experiment.controls import read_controls
from captioning.experiment.external import ExternalConfig
from captioning.store.layout import DATASET
from stages.common import Context, run

type Entries = dict[int, dict[str, Any]]  # by the image's row in the data set


def _sampled(wanted: list[int], size: int, part: str) -> list[int]:
    """Drawn from the whole pool and not from the split, so that splits share their captions."""
    files, source = read_images(DATASET).files, read_lists(DATASET)[1]
    pool = {*np.flatnonzero((source != "train") == (part == "test")).tolist(), *wanted}
    ordered = sorted(pool, key=files.__getitem__)
    drawn = set(random.Random(0).sample(ordered, min(size, len(ordered))))
    return [image for image in wanted if image in drawn]


def _read(source: Source, config: ExternalConfig, name: str, wanted: list[int]) -> Entries:
    """With the text that is to be scored: cleaned, and empty if it was cut off."""
    images, captions = read_images(DATASET), read_captions(DATASET)
    known = [Entry(id_, images.files[row], captions.of(row)) for row, id_ in enumerate(images.ids)]
    options = FileOptions.of(asdict(config) | ({"trust_ids": True} if config.model else {}))
    given, details, cut = read_results_for(source, known, options, name)
    protocol = {PROTOCOL: details[PROTOCOL]} if PROTOCOL in details else {}
    return {
        i: {
            "caption": given[i][0],
            "captions": given[i],
            **({CUT: True} if i in cut else {}),
            **protocol,
        }
        for i in wanted
        if i in given
    }


def _from_model(stage: Context, config: ExternalConfig, wanted: list[int]) -> Source:
    from captioning.vision.hub_captioner import HubCaptioner  # only now, with torch

    images = read_images(DATASET)
    paths = images.paths(stage.setting(PrepareConfig, "prepare").root(DATASET))
    captioner = HubCaptioner(
        str(config.model),
        stage.device(),
        config.prompt,
        config.max_tokens,
        config.tiles,
        revision=config.revision,
    )
    pictures = [paths[image] for image in wanted], [images.digests[image] for image in wanted]
    answers = captioner.files(*pictures, config.top)
    return [
        {"image_id": images.ids[wanted[place]], **captioner.entry(answer)}
        for place, answer in answers.items()
    ]


def main(stage: Context, split: str, name: str) -> None:
    config, part = stage.setting(ExternalConfig, "external"), stage.settings["part"]
    parts, ids = Split.read(stage.files.split), read_images(DATASET).ids
    scored = parts.part(part).tolist()
    wanted = [*scored, *read_controls(stage.files, parts, part).tolist()]
    if config.sample:
        wanted = _sampled(wanted, config.sample, part)
    source = Path(config.results) if config.results else _from_model(stage, config, wanted)
    found = _read(source, config, f"outside.{name}", wanted)
    whose = f"{'the sample of ' if config.sample else ''}the split {split}"
    require_all(f"outside.{name}", {ids[i] for i in found}, [ids[i] for i in wanted], whose)
    require(
        len(found.keys() & set(scored)) > 1,
        f"outside.{name}: its sample has fewer than 2 of the {len(scored):,} {part} images of {split}",
    )
    results = [{"image_id": ids[image], **entry} for image, entry in found.items()]
    write_json(stage.files.external(name), results)


if __name__ == "__main__":
    run("external", main)
