"""The pictures of Parquet files and tar shards, as files with a COCO caption file."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from captioning.base.errors import require
from captioning.base.files import write_json
from captioning.base.images import picture_format
from captioning.base.names import image_id, is_picture
from captioning.datasets.caption_files import Entry
from captioning.datasets.packed import picture_digest, pictures_in
from captioning.datasets.rewriting import coco_document

MAX_NAME, MAX_DEPTH = 60, 4  # characters, of up to four bytes; parts of a path


def _file_name(name: str, data: bytes, taken: set[str]) -> str:
    """No part begins with a dot, so no name in a shard can lead out of the target."""
    parts = (re.sub(r"[^\w. -]", "_", part) for part in re.split(r"[/\\]", name)[-MAX_DEPTH:])
    *folders, last = (part[-MAX_NAME:].lstrip(". ") or "_" for part in parts)
    name = "/".join([*(folder.replace(".", "_").strip("_") or "_" for folder in folders), last])
    if not is_picture(name):
        kind = picture_format(data).replace(
            "jpeg", "jpg"
        )  # a broken one is named once it is loaded
        name += f".{kind}" if is_picture(f".{kind}") else ".jpg"
    while image_id(name) in taken:
        name = f"{len(taken)}/{name}"
    taken.add(image_id(name))
    return name


def unpack(shards: Sequence[Path], entries: Sequence[Entry], folder: Path) -> None:
    wanted = defaultdict(list)
    for entry in entries:
        wanted[entry.picture].append(entry)
    unique = len({image_id(entry.id) for entry in entries}) == len(entries)
    written, taken = [], set[str]()
    for shard in tqdm(shards, "unpack", unit="shard", delay=2):
        for data in pictures_in(shard):
            for entry in wanted.pop(picture_digest(data), ()):
                name = f"images/{_file_name(entry.file, data, taken)}"
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(data)
                own = entry.id if unique else entry.file
                written.append(Entry(own, name, entry.captions, entry.split))
    require(not wanted, f"{shards[0]}, or a file beside it, changed while it was read")
    write_json(folder / "captions.json", coco_document(written, numbers=False))
