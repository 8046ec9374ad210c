"""COCO 2014 (Lin et al. 2014) with the Karpathy split, whose file also holds the captions."""

import logging
import zipfile
from pathlib import Path

from captioning.base.downloads import download
from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import atomic, file_digest
from captioning.base.textfiles import read_json
from captioning.datasets.dataset import Example
from captioning.datasets.folders import Folder, Loaded
from captioning.datasets.records.cleaning import Cleaner

log = logging.getLogger(__name__)

# Each archive's SHA-256 is the one in TensorFlow Datasets' url_checksums/coco_captions.txt.
ARCHIVES = {
    "http://images.cocodataset.org/zips/val2014.zip": (
        "fe9be816052049c34717e077d9e34aa60814a55679f804cd043e3cbee3b9fde0"
    ),
    "http://images.cocodataset.org/zips/train2014.zip": (
        "ede4087e640bddba550e090eae701092534b554b42b05ac33f0300b984b31775"
    ),
}
ORIGINAL = "https://cs.stanford.edu/people/karpathy/deepimagesent/caption_datasets.zip"
ORIGINAL_SHA256 = "4cfd70132527b80933105e5829dc9034eaab9573482e2e680abbab6130244817"
KARPATHY = "dataset_coco.json"
# Karpathy's own URL is sometimes down, so this copy, pinned by commit and checksum, comes first.
LISTS = f"https://github.com/Delphboy/karpathy-splits/raw/89f5ec1e45369152415aa3f676d10a2ac56b37ac/{KARPATHY}"
LISTS_SHA256 = "af76e819987c9ced8452fdb4da823524e033f7baa097cf40bab83bdab4c469ea"
PARTS = {"train": "train", "restval": "train", "val": "val", "test": "test"}
SOURCES = {"train2014": "train", "val2014": "test"}


def fetch_lists(root: Path) -> None:
    """Put Karpathy's file into `root`, from a copy that is there or from either of two sources.

    The user's copy may be the file itself or Karpathy's archive. Both are checked by SHA-256.
    """
    path, archive = root / KARPATHY, root / ORIGINAL.rsplit("/", 1)[-1]
    advice = f"put a copy of {KARPATHY} or of {archive.name} into {root}"
    if path.exists() and file_digest(path) == LISTS_SHA256:
        return
    copy, expected = (archive, ORIGINAL_SHA256) if archive.exists() else (path, LISTS_SHA256)
    if copy.exists():
        require(
            (found := file_digest(copy)) == expected,
            f"{copy} is not the published file: its SHA-256 is {found}, not {expected}. Delete it, "
            f"or put Karpathy's own {archive.name} there. For lists of your own, set prepare.path "
            "and turn prepare.download off",
        )
    else:
        try:
            download(LISTS, root, advice, LISTS_SHA256)
            return
        except CaptioningError as error:
            log.warning("%s. Trying %s", error, ORIGINAL)
        download(ORIGINAL, root, advice, ORIGINAL_SHA256)
    with zipfile.ZipFile(archive) as members, atomic(path) as scratch:
        scratch.write_bytes(members.read(KARPATHY))


def read_coco(root: Path, raw: bool = False) -> Loaded:
    folder, loaded = Folder(root), Loaded(cleaned=Cleaner(raw))
    path = folder.need(KARPATHY)
    document = read_json(path)
    entries = document.get("images") if isinstance(document, dict) else None
    if not isinstance(entries, list):
        raise CaptioningError(f"{path} is not a Karpathy file: it has no list of `images`")
    missing, seen = [], set()
    for number, entry in enumerate(entries, 1):
        try:
            name, image_id = entry["filename"].strip(), str(int(entry["cocoid"]))
            part, source = (
                PARTS[entry["split"].strip().lower()],
                SOURCES[entry["filepath"].strip().lower()],
            )
            said = [sentence["raw"] for sentence in entry["sentences"]]
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
            raise CaptioningError(
                f"{path}, image {number}: expected filename, cocoid, filepath (train2014 or "
                f"val2014), split ({', '.join(PARTS)}) and sentences with raw text ({error!r})"
            ) from None
        texts = [loaded.cleaned(text, f"{path}, image {number}") for text in said]
        require(image_id not in seen, f"{path}, image {number}: cocoid {image_id} is repeated")
        seen.add(image_id)
        if not all(texts):
            loaded.leave_out("empty captions", name)
        if (file := folder.find(name)) is None:
            missing.append(name)
        elif any(texts):
            loaded.examples.append(Example(image_id, file, list(filter(None, texts)), part, source))
        else:
            loaded.leave_out("images with no caption", name)
    require(
        not missing, f"{root} lacks {len(missing)} of the images in {KARPATHY}: {some(missing)}"
    )
    return loaded
