"""Fitting a profile's settings to the data that `captioning init` is given."""

import os
import re
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any

from captioning.base.errors import require, some
from captioning.base.names import is_picture
from captioning.base.settings import load_settings
from captioning.datasets.caption_files import CaptionFile, read_caption_file
from captioning.datasets.dataset import Example
from captioning.datasets.discovery import find_caption_files, joined
from captioning.datasets.folders import Folder, Loaded, usual_picture_folder
from captioning.datasets.location import PrepareConfig
from captioning.datasets.oddities import warn_of_oddities
from captioning.datasets.own import Pictures, gather, pictures_at_hand, read_own, split_own
from captioning.datasets.published import coco, flickr8k
from captioning.datasets.rows import ReadOptions
from captioning.datasets.unpacking import unpack
from captioning.store.layout import USER_FILES
from captioning.vision.embedders.registry import NO_EMBEDDER
from captioning.vision.extractors.base import Importer
from captioning.vision.extractors.registry import RegionsConfig
from captioning.vision.imported.config import Channels
from captioning.vision.imported.formats import choose_format
from captioning.workspace.profiles import PROFILES
from captioning.workspace.schedules import fit_short_recipe
from captioning.workspace.systems import set_systems, use_vse_where_needed

PUBLISHED = {"flickr8k": flickr8k.FILES, "coco": (coco.KARPATHY,)}
FLICKR8K_IMAGES = 8000
SHORT_CAPTION = 12  # words
UNPACKED = USER_FILES / "unpacked"
SYSTEMS = ("analogy", "analogy_rank")  # beside their baselines; a profile's other models take hours

type Params = dict[str, Any]


@dataclass
class Fitted:
    notes: list[str] = field(default_factory=list)
    links: dict[Path, Path] = field(default_factory=dict)  # in the workspace: their targets
    examples: list[Example] = field(default_factory=list)  # where the data has been read
    is_profiles_own: bool = False  # the whole data set that the profile was written for
    profile: str = ""


@dataclass(frozen=True)
class GivenFeatures:
    path: Path
    channels: Channels | None = None
    index: Path | None = None


def _plain(path: Path) -> str:
    require("${" not in str(path), f"DVC cannot depend on a path with ${{ in it: {path}")
    return str(path)


def report_name(data: Path) -> str:
    """For the report's title and folder. A caption file is named after the folder that it is in."""
    folder = data if data.is_dir() else data.parent
    folder = folder.parent if folder.name.lower() == "annotations" else folder
    name = "_".join(re.findall(r"[a-z0-9]+", folder.name.lower()))
    return name if name[:1].isalpha() else f"data_{name}".rstrip("_")


def _set_root(params: Params, root: Path, workspace: Path) -> None:
    require(
        not workspace.resolve().is_relative_to(root),
        f"the workspace cannot lie inside the data folder {root}, or every run would change its "
        "own input",
    )
    params["prepare"].update(path=_plain(root), download=False)


def fit_runs(params: Params, fitted: Fitted) -> list[str]:
    """One seed of a few systems. A profile's pairs would stop a run on another data set."""
    if fitted.is_profiles_own:
        return []
    params["splits"] = {"standard": {"kind": "standard"}}
    for section in ("seeds", "outside", "variants"):
        params.pop(section, None)
    set_systems(params, fitted.profile, SYSTEMS)
    sizes = Counter(example.part for example in fitted.examples)
    lowered = lower_thresholds(params, fitted.examples)
    changed = fit_short_recipe(params, sizes["train"])
    return [
        f"{len(fitted.examples):,} images: {sizes['train']:,} to train, {sizes['val']:,} to "
        f"validate and {sizes['test']:,} to test.",
        "params.yaml has the standard split, one seed, and the systems updown and analogy, each also "
        "re-ranked. To hold out pairs too, run `captioning pairs . --apply` in the workspace. The "
        f"other systems are in the profiles at {PROFILES}.",
        *([f"For so little data, it lowers {', '.join(lowered)}."] if lowered else []),
        *([f"To train for enough steps, it sets {', '.join(changed)}."] if changed else []),
    ]


def lower_thresholds(params: Params, examples: list[Example]) -> list[str]:
    """A profile's thresholds are for its own data set."""
    train = [example for example in examples if example.part == "train"]
    lengths = [len(text.split()) for example in train for text in example.captions]
    # A description has the words of several short captions.
    captions = len(lengths) * max(int(median(lengths or [0])) // SHORT_CAPTION, 1)
    lowered = []
    for section, key, most in (
        ("vocabulary", "min_count", 1 + captions // 2000),
        ("entities", "min_images", 1 + len(train) // 100),
        ("train", "images_per_batch", 2 + len(train) // 50),
    ):
        if params[section][key] > most:
            params[section][key] = most
            lowered.append(f"{section}.{key} to {most}")
    return lowered


def _fit_packed(params: Params, workspace: Path, data: Path, files: list[CaptionFile]) -> Fitted:
    """Shards are unpacked once, so that every stage reads pictures as files."""
    whole = joined(data, files)
    Loaded(left_out=whole.left_out, cleaned=whole.cleaned).warn()
    warn_of_oddities(data, [entry.captions for entry in whole.entries])
    unpack([file.path for file in files], whole.entries, workspace / UNPACKED)
    examples = read_own(
        PrepareConfig("own", str(workspace / UNPACKED), raw=whole.options.raw)
    ).examples
    params["prepare"].update(dataset="own", path=UNPACKED.as_posix(), download=False)
    read = f"Read {some((file.path for file in files), 3)} ({whole.layout})"
    return Fitted([f"{read}, and unpacked the pictures into {UNPACKED}."], examples=examples)


def _fit_own(
    params: Params,
    workspace: Path,
    data: Path,
    images: Path | None,
    need_pictures: bool,
    reading: ReadOptions,
) -> Fitted:
    files = (
        find_caption_files(Folder(data), options=reading)
        if data.is_dir()
        else [read_caption_file(data, options=reading)]
    )
    if files[0].has_pictures:
        require(images is None, f"the pictures lie inside {files[0].path}: leave out --images")
        return _fit_packed(params, workspace, data, files)
    top = usual_picture_folder(data)
    folder = Folder(images or top)
    pictures = Pictures(folder)
    has_pictures = (
        need_pictures
        or all(  # an image that has features is not left out for want of one
            pictures.find(entry.file, file.folder) for file in files for entry in file.entries
        )
    )
    loaded = gather(files, pictures if has_pictures else None)
    loaded.warn()
    warn_of_oddities(data, [example.captions for example in loaded.examples])
    config = PrepareConfig("own", str(folder.root), pictures=has_pictures)
    examples = split_own(loaded, config)
    root = folder.root
    if not has_pictures:  # any that there are still show which images are copies
        found = map(os.path.normpath, pictures_at_hand(loaded, root).values())
        homes = {Path(path).parent for path in found if Path(path).is_relative_to(root)}
        root = Path(os.path.commonpath(homes)) if homes else USER_FILES
    elif data.is_file() and images is None:  # DVC hashes the whole folder, so take no more of it
        root /= os.path.commonpath([Path(example.file).parent for example in examples])
    fitted = Fitted([f"Read {file.path} ({file.layout})." for file in files])
    names = []
    for file in files:
        name = file.path
        if not name.is_relative_to(root):  # DVC sees a change to it through a link
            name = USER_FILES / ("-".join(name.relative_to(top).parts) or name.name)
            fitted.links[name] = file.path
        names.append(_plain(name))
    if root != USER_FILES:
        _set_root(params, root, workspace)
    if not has_pictures:
        params["prepare"].update(path=str(root), download=False, pictures=False)
        params["report"]["gallery"] = 0
        params["embed"]["backend"] = NO_EMBEDDER
        params.setdefault("evidence", {})["text"] = False
        fitted.notes.append(
            "Some or all pictures are missing, so no model reads any, and the report shows none."
        )
    params["prepare"].update(dataset="own", captions=names)
    params["prepare"].update({key: value for key, value in asdict(reading).items() if value})
    fitted.examples = examples
    return fitted


def _fit_features(params: Params, given: GivenFeatures) -> None:
    features = given.path.resolve()
    imported = {"path": _plain(features)}
    if given.channels:
        imported["channels"] = given.channels
    if given.index:
        imported["index"] = _plain(given.index.resolve())
    boxes = features.with_name(f"{features.name.removesuffix('_att')}_box")
    if (
        features.name.endswith("_att")
        and boxes.is_dir()
        and params["prepare"].get("pictures", True)
    ):
        imported["boxes"] = _plain(boxes)
    params["regions"].update(backend="imported", imported=imported)
    for name in [name for name, own in params.get("variants", {}).items() if "regions" in own]:
        del params["variants"][name]  # it would read the same imported features
    use_vse_where_needed(params)


def _check_features(params: Params, workspace: Path, examples: list[Example]) -> str:
    prepare, regions = params["prepare"], load_settings(RegionsConfig, params["regions"], "regions")
    assert isinstance(regions.part, Importer)
    root = workspace / prepare.get("path", USER_FILES)
    if prepare["dataset"] == "coco" and not prepare.get("download"):
        examples = coco.read_coco(root).examples
    return regions.part.describe_sample(
        [example.id for example in examples],
        [root / example.file for example in examples],
        regions.geometry,
    )


def fit_profile(
    params: Params,
    workspace: Path,
    data: Path | None,
    images: Path | None,
    features: GivenFeatures | None,
    reading: ReadOptions,
) -> Fitted:
    """Change `params` in place. The files are read now, so that a fault in them makes no workspace."""
    for path in filter(None, (data, images, features.path if features else None)):
        require(path.exists(), f"{path} does not exist")
    if features:
        choose_format(features.path)  # which refuses a pickle before the pictures are read
    require(images is None or images.is_dir(), f"--images takes a folder, and {images} is a file")
    fitted, dataset = Fitted(is_profiles_own=True), params["prepare"]["dataset"]
    profile = params["profile"]
    if data is not None:
        data = data.resolve() if data.is_dir() else data.parent.resolve() / data.name
        folder = Folder(data) if data.is_dir() and images is None and not reading.has_keys else None
        if reading.raw:
            params["prepare"]["raw"] = True
        published = folder and all(map(folder.find, PUBLISHED[dataset]))
        if folder and features and not any(map(is_picture, folder.files())):
            published = False
        if folder and published:
            _set_root(params, data, workspace)
            if dataset == "flickr8k":
                fitted.examples = flickr8k.read_flickr8k(data).examples
                fitted.is_profiles_own = len(fitted.examples) >= FLICKR8K_IMAGES
        else:
            fitted = _fit_own(
                params,
                workspace,
                data,
                images and images.resolve(),
                not features or bool(images),
                reading,
            )
            params["profile"] = report_name(data)
    if features is not None:
        _fit_features(params, features)
        found = _check_features(params, workspace, fitted.examples)
        retriever = params["prototypes"]["retriever"]
        fitted.notes.append(
            f"Regions come from {features.path}: {found}. The retriever is {retriever}."
        )
    return replace(fitted, profile=profile)
