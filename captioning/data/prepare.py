"""From a data set as published to the pipeline's tables."""

from pathlib import Path

from captioning.artifacts import mark_unused
from captioning.data import coco, flickr8k, own, scenes
from captioning.data.dataset import write_dataset
from captioning.data.location import PrepareConfig
from captioning.downloads import download_and_unpack
from captioning.errors import require

PUBLISHED = {
    "flickr8k": (flickr8k.read_flickr8k, flickr8k.ARCHIVES),
    "coco": (coco.read_coco, coco.ARCHIVES),
}


def prepare(config: PrepareConfig, out: Path) -> None:
    root = config.root(out)
    if config.dataset == "scenes":
        loaded = scenes.generate(config.scenes, root)
    elif config.dataset == "own":
        loaded = own.read_own(config)
        mark_unused(out / "boxes")
    else:
        read, archives = PUBLISHED[config.dataset]
        for url in archives if config.download else ():
            advice = "fetch the data set by hand, set prepare.path, and turn prepare.download off"
            download_and_unpack(url, root, advice)
        loaded = read(root)
        mark_unused(out / "boxes")
    require(loaded.examples, f"{root} holds no captioned image")
    loaded.warn()
    made_by = {"dataset": config.dataset, "left_out": loaded.left_out}
    write_dataset(out, root if config.pictures else None, loaded.examples, made_by)
