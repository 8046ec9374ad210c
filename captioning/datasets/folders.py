"""A data set that has been loaded, and an index of the files in its folder."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from captioning.base.errors import require, some
from captioning.base.names import folded
from captioning.datasets.dataset import Example
from captioning.datasets.records.cleaning import Cleaner
from captioning.store.digests import walk

log = logging.getLogger(__name__)


@dataclass
class Loaded:
    """A data set's examples, with what was left out or cleaned while it was read."""

    examples: list[Example] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # names, for each reason
    # Maps a caption file and its name for an image to the example's `file`.
    origins: dict[tuple[Path, str], str] = field(default_factory=dict)
    cleaned: Cleaner = field(default_factory=Cleaner)
    unchecked: int = 0  # how many examples could not be checked for copies, lacking a picture

    def leave_out(self, reason: str, name: str) -> None:
        self.left_out.setdefault(reason, []).append(name)

    def warn(self) -> None:
        self.cleaned.warn("the data")
        for reason, names in self.left_out.items():
            log.warning("left out %s (%d): %s", reason, len(names), some(names))


class Folder:
    """Finds any file under `root` by its name, in any letter case and any subfolder."""

    def __init__(self, root: Path) -> None:
        require(root.is_dir(), f"the data folder {root} does not exist: set prepare.path")
        self.root = root
        self._files: dict[str, list[str]] = defaultdict(list)
        for parent, folders, names in walk(root):
            folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
            inside = Path(parent).relative_to(root).as_posix()
            for name in names:
                self._files[folded(name)].append(name if inside == "." else f"{inside}/{name}")

    def files(self) -> list[str]:
        """Paths relative to the root, without hidden files."""
        shown = (paths for name, paths in self._files.items() if not name.startswith("."))
        return sorted(path for paths in shown for path in paths)

    def find(self, name: str) -> str | None:
        """The file's path relative to the root."""
        found = self._files.get(folded(name), [])
        require(len(found) < 2, f"{self.root} has more than one {name} ({some(found)}): keep one")
        return found[0] if found else None

    def need(self, name: str) -> Path:
        found = self.find(name)
        require(
            found,
            f"there is no {name} under {self.root}: set prepare.path to the data set's folder, "
            "or prepare.download to true",
        )
        return self.root / str(found)


def usual_picture_folder(data: Path) -> Path:
    """The folder in which to look for the data's pictures if `--images` is not given."""
    top = data if data.is_dir() else data.parent
    # COCO keeps its pictures beside the `annotations` folder.
    return top.resolve().parent if top.resolve().name.lower() == "annotations" else top
