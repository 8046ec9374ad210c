"""COCO 2014 (Lin et al. 2014) with the Karpathy split, whose file also holds the captions."""

from pathlib import Path

from captioning.base.errors import CaptioningError, require, some
from captioning.base.textfiles import read_json
from captioning.datasets.dataset import Example
from captioning.datasets.folders import Folder, Loaded
from captioning.datasets.records.cleaning import Cleaner

ARCHIVES = (
    "http://images.cocodataset.org/zips/val2014.zip",
    "http://images.cocodataset.org/zips/train2014.zip",
)
KARPATHY = "dataset_coco.json"
# Karpathy's own URL is sometimes down, so this is a copy, pinned by commit and checksum.
LISTS = f"https://github.com/Delphboy/karpathy-splits/raw/89f5ec1e45369152415aa3f676d10a2ac56b37ac/{KARPATHY}"
LISTS_SHA256 = "af76e819987c9ced8452fdb4da823524e033f7baa097cf40bab83bdab4c469ea"
PARTS = {"train": "train", "restval": "train", "val": "val", "test": "test"}
SOURCES = {"train2014": "train", "val2014": "test"}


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
