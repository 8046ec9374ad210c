"""Finds the picture of each scored image in a user's folder."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from captioning.base.errors import require, some
from captioning.base.names import bare, folded, is_picture
from captioning.datasets.folders import Folder


def _alike(name: str, file: str) -> int:
    """How well two paths match: 2 for each trailing folder they share, and 1 for the file name."""
    ours, theirs = (folded(path).split("/")[::-1] for path in (name, file))
    same = [a == b for a, b in zip(ours, theirs, strict=False)]
    return 2 * [*same[1:], False].index(False) + same[0]


def picture_candidates(folder: Path, names: Sequence[str]) -> list[list[Path]]:
    """The files that fit each name best. A name may lack folders and ending, or be COCO's number."""
    require(folder.is_dir(), f"--images: there is no folder {folder}")
    files = defaultdict(list)
    for file in filter(is_picture, Folder(folder).files()):
        files[bare(file)].append(file)
    found = []
    for name in names:
        best = max((_alike(name, file) for file in files[bare(name)]), default=0)
        found.append([folder / file for file in files[bare(name)] if _alike(name, file) == best])
    return found


def find_pictures(folder: Path, names: Sequence[str]) -> list[Path]:
    found = list(zip(names, picture_candidates(folder, names), strict=True))
    lost = [name for name, paths in found if not paths]
    require(not lost, f"{folder} has no picture for {len(lost)} of the images: {some(lost)}")
    for name, paths in found:
        files = some(path.relative_to(folder) for path in paths)
        require(len(paths) == 1, f"{folder} has several pictures for {name}: {files}")
    return [paths[0] for _, paths in found]
