"""The DATA of `captioning pairs` and `captioning split`: its images, as a workspace has or would."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from itertools import batched
from pathlib import Path

from tqdm import tqdm

from captioning.base.errors import require
from captioning.base.names import image_id, is_picture
from captioning.base.plugins import importing_from
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_yaml
from captioning.datasets.caption_files import CaptionFile
from captioning.datasets.copies import UNCHECKED, copies_among, mark_copies, not_checked
from captioning.datasets.dataset import (
    Example,
    read_captions,
    read_images,
    read_lists,
    read_picture_numbers,
)
from captioning.datasets.discovery import caption_files_at
from captioning.datasets.folders import Folder, Loaded, usual_picture_folder
from captioning.datasets.formats import pictures_in
from captioning.datasets.formats.arrow import BATCH
from captioning.datasets.formats.opened import picture_digest
from captioning.datasets.location import PrepareConfig
from captioning.datasets.oddities import warn_of_oddities
from captioning.datasets.own import Pictures, draw_parts, gather, read_own, split_own
from captioning.datasets.published import flickr8k
from captioning.datasets.rows import AS_USUAL, ReadOptions
from captioning.datasets.thumbnails import read_thumbnails, thumbnail
from captioning.evaluation.needs import check_parser
from captioning.language.parsers import ParseConfig
from captioning.store.artifacts import read_header
from captioning.store.layout import DATASET, PARAMS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GivenData:
    examples: list[Example]
    parse: ParseConfig = field(default_factory=ParseConfig)
    files: list[CaptionFile] = field(default_factory=list)  # none for a workspace
    origins: dict[tuple[Path, str], str] = field(default_factory=dict)  # as in `Loaded`
    unchecked: int = 0  # likewise


def is_workspace(folder: Path) -> bool:
    return (folder / PARAMS).is_file() and (folder / "dvc.yaml").is_file()


def _read_workspace(folder: Path) -> GivenData:
    dataset, params = folder / DATASET, read_yaml(folder / PARAMS)
    parse = load_settings(ParseConfig, params.get("parse"), "parse")
    if parse.model and (folder / parse.model).is_dir():
        parse = ParseConfig(parse.backend, str(folder / parse.model), parse.batch_size)
    check_parser(parse)
    config = load_settings(PrepareConfig, params.get("prepare"), "prepare")
    # The stored tables may be older than the data. A clone may have only the tables.
    if config.is_own and (not dataset.is_dir() or (folder / config.path).is_dir()):
        with chdir(folder), importing_from(Path()):
            loaded = read_own(config)
        examples = sorted(loaded.examples, key=lambda example: example.file)  # as they are stored
        return GivenData(examples, parse, unchecked=loaded.unchecked)
    require(dataset.is_dir(), f"run `dvc repro prepare` in {folder} first")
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
    if unchecked := read_header(dataset / "lists.parquet", "lists").get(UNCHECKED, 0):
        log.warning("%s", not_checked(unchecked, len(examples)))
    return GivenData(examples, parse, unchecked=unchecked)


def _packed_thumbnails(files: list[CaptionFile], loaded: Loaded) -> dict[str, bytes | str]:
    """Of the pictures inside shards, by the examples' names."""
    by_digest: dict[str | None, bytes | str] = {}
    with ThreadPoolExecutor() as pool:
        for file in tqdm(files, "pictures", unit="shard", delay=2):
            for chunk in batched(pictures_in(file.path), BATCH):
                made = pool.map(partial(thumbnail, file.path), chunk)
                by_digest.update(zip(map(picture_digest, chunk), made, strict=True))
    return {
        loaded.origins[file.path, image_id(entry.file)]: by_digest[entry.picture]
        for file in files
        for entry in file.entries
        if entry.picture
    }


def _load(data: Path, files: list[CaptionFile], images: Path | None) -> Loaded:
    config = PrepareConfig("own", str(images or usual_picture_folder(data)), pictures=False)
    if files[0].has_pictures:
        require(images is None, f"the pictures lie inside {files[0].path}: leave out --images")
        loaded = gather(files, None)
        found = _packed_thumbnails(files, loaded)
        groups = copies_among(loaded, found, config.duplicate_similarity)
        loaded.examples = draw_parts(loaded.examples, groups, config)
        return loaded
    folder = Folder(images or data) if images or data.is_dir() else None
    if not folder or not (images or any(map(is_picture, folder.files()))):
        loaded = gather(files, None)  # every image stays, under the caption file's name for it
    elif not images and all(map(folder.find, flickr8k.FILES)):
        loaded = flickr8k.read_flickr8k(data, files[0].options.raw)
        mark_copies(loaded, read_thumbnails(data, loaded), config.duplicate_similarity)
        loaded.origins = {(files[0].path, image_id(e.id)): e.file for e in loaded.examples}
        return loaded
    else:
        loaded, config = gather(files, Pictures(folder)), PrepareConfig("own", str(folder.root))
    loaded.examples = split_own(loaded, config)
    return loaded


def read_data(data: Path, reading: ReadOptions = AS_USUAL, images: Path | None = None) -> GivenData:
    if is_workspace(data):
        require(
            reading == AS_USUAL and images is None,
            f"a workspace's captions and pictures are read as `prepare` in its {PARAMS} says",
        )
        return _read_workspace(data)
    require(images is None or images.is_dir(), f"--images takes a folder, and {images} is not one")
    check_parser(ParseConfig())
    files = caption_files_at(data, options=reading)
    loaded = _load(data, files, images)
    loaded.warn()
    warn_of_oddities(data, [example.captions for example in loaded.examples])
    return GivenData(loaded.examples, ParseConfig(), files, loaded.origins, loaded.unchecked)
