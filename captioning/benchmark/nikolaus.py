"""The image lists that Nikolaus et al. (2019) published for their four groups of held-out pairs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from captioning.base.downloads import cache_folder, download
from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import digest
from captioning.base.textfiles import read_json
from captioning.benchmark.concepts import Concepts, Target
from captioning.datasets.dataset import PARTS

PUBLISHED = "published"  # the value of a split's `lists` key that selects these lists
COMMIT = "355c68597545dbd7d01de4ea19263d09ddb644d3"
SOURCE = (
    "https://raw.githubusercontent.com/mitjanikolaus/compositional-image-captioning/"
    f"{COMMIT}/data/dataset_splits"
)


class ListDigests(NamedTuple):
    sha256: str  # of the file
    ids: str  # the `ids_digest` of its lists, which does not depend on the file's formatting


GROUPS = {
    "1": ListDigests(
        "d248ddf66fdb4229de6183aa024e8117b821958b35a2ed6d41e22c9b059d4970",
        "1ba21c2d7a0a5d42c98d9980ddca9a76",
    ),
    "2": ListDigests(
        "84b19500827ed449f10185711c9a6b886a5327bb2a8b0e04cade73eac57be78c",
        "084c3f02f7952778e6d793f1edc96e66",
    ),
    "3": ListDigests(
        "466de3f97ee474936411bff0babcf0bb93ade55e3cc0e1976e745d9358838170",
        "aca2b618edb5dd2a2f5df99dee52c2b7",
    ),
    "4": ListDigests(
        "66962d530f8dd152831663424d717d12a9292081971792c17771dd443e033fd7",
        "beb7b5b5444f9d3b0d52da630de957f7",
    ),
}


def file_name(group: str) -> str:
    return f"dataset_splits_{group}.json"


def read_ids(path: Path) -> list[list[str]]:
    """Read the ids under `train_images_split`, `val_images_split` and `test_images_split`."""
    document, parts = read_json(path), []
    for key in (f"{part}_images_split" for part in PARTS):
        listed = document.get(key) if isinstance(document, dict) else None
        if not isinstance(listed, list):
            raise CaptioningError(f"{path} has no list of image ids under {key}")
        parts.append([str(image_id) for image_id in listed])
    return parts


def ids_digest(parts: Iterable[Iterable[str]]) -> str:
    return digest([sorted(set(ids)) for ids in parts])


def group_of(targets: Sequence[Target]) -> str | None:
    """Return the published group that has exactly these pairs and synonyms, if there is one."""
    concepts = Concepts()
    held = {target.concepts for target in targets}
    for group in GROUPS:
        if held == {pair.concepts for pair in concepts.pairs(concepts.group(group))}:
            return group
    return None


def fetch(group: str) -> Path:
    advice = (
        f"fetch {file_name(group)} by hand, and name it in the split's `lists` (`captioning init "
        "--lists DIR` does that)"
    )
    url, folder = f"{SOURCE}/{file_name(group)}", cache_folder("datasets", "nikolaus")
    return download(url, folder, advice, GROUPS[group].sha256)


def find_copies(folder: Path) -> dict[str, Path]:
    """Find each group's file under `folder`, and check that it has the published image ids."""
    require(folder.is_dir(), f"--lists takes a folder, and {folder} is not a folder")
    files = sorted(folder.rglob("dataset_splits_?.json", case_sensitive=False))
    found = {}
    for group, lists in GROUPS.items():
        named = [file for file in files if file.name.lower() == file_name(group)]
        require(named, f"there is no {file_name(group)} under {folder}")
        same = [file for file in named if ids_digest(read_ids(file)) == lists.ids]
        require(
            same,
            f"{some(named)} has other images than Nikolaus et al. published. For lists of your "
            "own, leave out --lists, and name the file in the split's `lists` in params.yaml",
        )
        found[group] = same[0]
    return found
