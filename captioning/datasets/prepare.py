"""The `prepare` stage: reads, downloads or generates a data set, and stores it as tables."""

from pathlib import Path

from captioning.base.downloads import download_and_unpack
from captioning.base.errors import require
from captioning.datasets import own, scenes
from captioning.datasets.copies import UNCHECKED, mark_copies
from captioning.datasets.dataset import write_dataset
from captioning.datasets.location import PrepareConfig
from captioning.datasets.published import coco, flickr8k
from captioning.datasets.thumbnails import read_thumbnails

PUBLISHED = {
    "flickr8k": (flickr8k.read_flickr8k, flickr8k.ARCHIVES),
    "coco": (coco.read_coco, coco.ARCHIVES),
}


def prepare(config: PrepareConfig, out: Path) -> None:
    root = config.root(out)
    if config.dataset == "scenes":
        loaded = scenes.generate(config.scenes, root)
    elif config.is_own:
        loaded = own.read_own(config)
    else:
        read, archives = PUBLISHED[config.dataset]
        advice = "fetch the data set by hand, set prepare.path, and turn prepare.download off"
        if config.download and config.dataset == "coco":
            coco.fetch_lists(root)
        for url in archives if config.download else ():
            download_and_unpack(url, root, advice, coco.ARCHIVES.get(url))
        loaded = read(root, config.raw)
        thumbnails = read_thumbnails(root, loaded, config.skip_unreadable)
        mark_copies(loaded, thumbnails, config.duplicate_similarity)
    require(loaded.examples, f"{root} holds no captioned image")
    loaded.warn()
    # A reader class's name is not stored, or renaming the class would rerun feature extraction.
    made_by: dict[str, object] = {
        "dataset": "own" if config.is_own else config.dataset,
        "left_out": loaded.left_out,
    }
    made_by |= {UNCHECKED: loaded.unchecked} if loaded.unchecked else {}
    write_dataset(out, root if config.pictures else None, loaded.examples, made_by)
