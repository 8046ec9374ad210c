"""The DATA of `captioning pairs` and `captioning split`: its images, as a workspace has or would."""

from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path

from captioning.base.errors import require
from captioning.base.names import image_id, is_picture
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_yaml
from captioning.datasets import flickr8k
from captioning.datasets.caption_files import CaptionFile
from captioning.datasets.copies import mark_copies
from captioning.datasets.dataset import (
    Example,
    read_captions,
    read_images,
    read_lists,
    read_picture_numbers,
)
from captioning.datasets.discovery import caption_files_at
from captioning.datasets.folders import Folder, Loaded
from captioning.datasets.location import PrepareConfig
from captioning.datasets.oddities import warn_of_oddities
from captioning.datasets.own import Pictures, draw_parts, gather, read_own, split_own
from captioning.datasets.rows import AS_USUAL, ReadOptions
from captioning.datasets.thumbnails import read_thumbnails
from captioning.evaluation.needs import check_parser
from captioning.language.parsers import ParseConfig
from captioning.store.layout import DATASET, PARAMS


@dataclass(frozen=True)
class GivenData:
    examples: list[Example]
    parse: ParseConfig = field(default_factory=ParseConfig)
    files: list[CaptionFile] = field(default_factory=list)  # none for a workspace
    origins: dict[tuple[Path, str], str] = field(default_factory=dict)  # as in `Loaded`


def is_workspace(folder: Path) -> bool:
    return (folder / PARAMS).is_file() and (folder / "dvc.yaml").is_file()


def _read_workspace(folder: Path) -> GivenData:
    dataset, params = folder / DATASET, read_yaml(folder / PARAMS)
    parse = load_settings(ParseConfig, params.get("parse"), "parse")
    if parse.model and (folder / parse.model).is_dir():
        parse = ParseConfig(parse.backend, str(folder / parse.model), parse.batch_size)
    check_parser(parse)
    if not dataset.is_dir():
        config = load_settings(PrepareConfig, params.get("prepare"), "prepare")
        require(config.dataset == "own", f"run `dvc repro prepare` in {folder} first")
        with chdir(folder):
            return GivenData(read_own(config).examples, parse)
    images, captions = read_images(dataset), read_captions(dataset)
    pictures = read_picture_numbers(dataset)
    originals = dict(zip(pictures, images.files, strict=True))
    examples = [
        Example(
            images.ids[row],
            images.files[row],
            captions.of(row),
            None,
            source,
            originals[pictures[row]],
        )
        for row, source in enumerate(read_lists(dataset)[1].tolist())
    ]
    return GivenData(examples, parse)


def _equal_pictures(files: list[CaptionFile], loaded: Loaded) -> list[int]:
    """Inside shards, copies are known by their bytes alone."""
    entries = ((file.path, entry) for file in files for entry in file.entries)
    digests = {loaded.origins[path, image_id(entry.file)]: entry.picture for path, entry in entries}
    first: dict[str | None, int] = {}
    return [first.setdefault(digests[e.file], row) for row, e in enumerate(loaded.examples)]


def read_data(data: Path, reading: ReadOptions = AS_USUAL) -> GivenData:
    if is_workspace(data):
        require(
            reading == AS_USUAL,
            f"a workspace's captions are read as `prepare` in its {PARAMS} says",
        )
        return _read_workspace(data)
    check_parser(ParseConfig())
    files, folder = caption_files_at(data, options=reading), Folder(data) if data.is_dir() else None
    loose = folder and not files[0].has_pictures and any(map(is_picture, folder.files()))
    if folder and loose and all(map(folder.find, flickr8k.FILES)):
        loaded = flickr8k.read_flickr8k(data, reading.raw)
        mark_copies(loaded, read_thumbnails(data, loaded), PrepareConfig.duplicate_similarity)
        loaded.origins = {(files[0].path, image_id(e.id)): e.file for e in loaded.examples}
    else:
        loaded = gather(files, Pictures(folder) if folder and loose else None)
        config = PrepareConfig("own", str(data), pictures=bool(loose))
        loaded.examples = (
            draw_parts(loaded.examples, _equal_pictures(files, loaded), config)
            if files[0].has_pictures
            else split_own(loaded, config)
        )
    loaded.warn()
    warn_of_oddities(data, [example.captions for example in loaded.examples])
    return GivenData(loaded.examples, files=files, origins=loaded.origins)
