"""Gather a split's captions from a Hub model, a file or a user's trainer, as COCO results."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from captioning.base.errors import require
from captioning.base.files import write_json
from captioning.base.protocol import PROTOCOL
from captioning.benchmark.split import Split
from captioning.datasets.caption_files import CaptionedImage
from captioning.datasets.dataset import Captions, Images, read_captions, read_images, read_lists
from captioning.datasets.location import PrepareConfig
from captioning.datasets.rewriting import coco_document
from captioning.evaluation.answers import CaptionSource
from captioning.evaluation.coverage import WITH_NOUNS, require_all
from captioning.evaluation.files import FileOptions, read_results_for
from captioning.experiment.controls import read_controls
from captioning.experiment.external import ExternalConfig
from captioning.experiment.own_trainer import run_command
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


def _read(source: CaptionSource, config: ExternalConfig, name: str, wanted: list[int]) -> Entries:
    """With the text that is to be scored: cleaned, and empty if it was cut off or refused."""
    images, captions = read_images(DATASET), read_captions(DATASET)
    known = [
        CaptionedImage(id_, images.files[row], captions.of(row))
        for row, id_ in enumerate(images.ids)
    ]
    options = FileOptions.of(asdict(config) | ({"trust_ids": True} if config.model else {}))
    given, details, unscored = read_results_for(source, known, options, name)
    protocol = {PROTOCOL: details[PROTOCOL]} if PROTOCOL in details else {}
    return {
        i: {
            "caption": given[i][0],
            "captions": given[i],
            **({unscored[i]: True} if i in unscored else {}),
            **protocol,
        }
        for i in wanted
        if i in given
    }


def _from_model(stage: Context, config: ExternalConfig, wanted: list[int]) -> CaptionSource:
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


def _write_data(
    folder: Path,
    images: Images,
    captions: Captions,
    captioned: Mapping[str, Sequence[int]],
    wanted: Sequence[int],
) -> None:
    """As `captioning split` names them. The `wanted` images have no references, in any file.

    Both test files list all of them, in the data set's order: which ones show a pair is a hint.
    """
    hidden = set(wanted)
    for name, rows in {**captioned, "test": sorted(hidden), WITH_NOUNS: sorted(hidden)}.items():
        entries = [
            CaptionedImage(
                images.ids[row], images.files[row], [] if row in hidden else captions.of(row)
            )
            for row in rows
        ]
        write_json(folder / f"{name}.json", coco_document(entries))


def _from_command(
    stage: Context, config: ExternalConfig, name: str, parts: Split, wanted: list[int]
) -> Entries:
    pictures = stage.setting(PrepareConfig, "prepare").root(DATASET).resolve()
    captioned = {"train": parts.train.tolist(), "val": parts.val.tolist()}
    with TemporaryDirectory() as scratch:
        data, results = Path(scratch, "data"), Path(scratch, "results.json")
        _write_data(data, read_images(DATASET), read_captions(DATASET), captioned, wanted)
        values = {"data": data, "images": pictures, "results": results}
        run_command(name, str(config.command), values)
        return _read(results, config, name, wanted)


def main(stage: Context, split: str, name: str) -> None:
    config, part = stage.setting(ExternalConfig, "external"), stage.settings["part"]
    parts, ids = Split.read(stage.files.split), read_images(DATASET).ids
    scored = parts.part(part).tolist()
    wanted = [*scored, *read_controls(stage.files, parts, part).tolist()]
    if config.sample:
        wanted = _sampled(wanted, config.sample, part)
    if config.command:
        found = _from_command(stage, config, f"outside.{name}", parts, wanted)
    else:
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
