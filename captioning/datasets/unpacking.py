"""Unpacks the pictures of Parquet, Arrow and tar files, and writes a COCO caption file for them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from captioning.base.errors import require
from captioning.base.files import write_json
from captioning.base.images import picture_format
from captioning.base.names import image_id, is_picture
from captioning.datasets.caption_files import CaptionedImage, unique_ids
from captioning.datasets.formats import pictures_in
from captioning.datasets.formats.opened import picture_digest
from captioning.datasets.rewriting import coco_document

MAX_NAME = 60  # characters in a file's name, each of up to four bytes
MAX_DEPTH = 4  # parts of a path


def _file_name(name: str, data: bytes, taken: set[str]) -> str:
    """A safe and unique name. No part begins with a dot, so the path cannot leave the folder."""
    parts = (re.sub(r"[^\w. -]", "_", part) for part in re.split(r"[/\\]", name)[-MAX_DEPTH:])
    *folders, last = (part[-MAX_NAME:].lstrip(". ") or "_" for part in parts)
    name = "/".join([*(folder.replace(".", "_").strip("_") or "_" for folder in folders), last])
    if not is_picture(name):
        # A broken picture is reported later, when it is loaded.
        kind = picture_format(data).replace("jpeg", "jpg")
        name += f".{kind}" if is_picture(f".{kind}") else ".jpg"
    while image_id(name) in taken:
        name = f"{len(taken)}/{name}"
    taken.add(image_id(name))
    return name


def unpack(shards: Sequence[Path], entries: Sequence[CaptionedImage], folder: Path) -> None:
    wanted = defaultdict(list)
    for own_id, entry in zip(unique_ids(entries), entries, strict=True):
        wanted[entry.picture].append((own_id, entry))
    written, taken = [], set[str]()
    for shard in tqdm(shards, "unpack", unit="shard", delay=2):
        for data in pictures_in(shard):
            for own_id, entry in wanted.pop(picture_digest(data), ()):
                name = f"images/{_file_name(entry.file, data, taken)}"
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(data)
                written.append(CaptionedImage(own_id, name, entry.captions, entry.split))
    require(not wanted, f"{shards[0]}, or a file beside it, changed while it was read")
    write_json(folder / "captions.json", coco_document(written, numbers=False))
