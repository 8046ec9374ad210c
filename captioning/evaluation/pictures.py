"""The picture of each scored image, in a user's folder."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from captioning.base.errors import require, some
from captioning.base.names import bare, folded, is_picture
from captioning.datasets.folders import Folder


def _alike(name: str, file: str) -> int:
    """How many of their last parts are the same."""
    ours, theirs = (folded(path).split("/")[::-1] for path in (name, file))
    same = [a == b for a, b in zip(ours, theirs, strict=False)]
    return 2 * [*same[1:], False].index(False) + same[0]


def find_pictures(folder: Path, names: Sequence[str]) -> list[Path]:
    """A name is a file's, with or without folders and ending, or COCO's number for it."""
    require(folder.is_dir(), f"--images: there is no folder {folder}")
    files = defaultdict(list)
    for file in filter(is_picture, Folder(folder).files()):
        files[bare(file)].append(file)
    lost = [name for name in names if bare(name) not in files]
    require(not lost, f"{folder} has no picture for {len(lost)} of the images: {some(lost)}")
    found = []
    for name in names:
        best = max(_alike(name, file) for file in files[bare(name)])
        fitting = [file for file in files[bare(name)] if _alike(name, file) == best]
        require(len(fitting) == 1, f"{folder} has several pictures for {name}: {some(fitting)}")
        found.append(folder / fitting[0])
    return found
