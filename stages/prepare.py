"""Generate, read or download the data set."""

from pathlib import Path

from captioning.base.errors import require
from captioning.datasets.location import PrepareConfig
from captioning.datasets.prepare import prepare
from captioning.experiment.user_files import is_input
from captioning.store.layout import DATASET
from stages.common import Context, run


def main(stage: Context) -> None:
    config = stage.setting(PrepareConfig, "prepare")
    for path in map(Path, config.captions_elsewhere()):
        require(
            is_input(path) or not path.exists(),
            f"{path} contains the workspace or is one of its outputs, so a change to the data could "
            "not be noticed: move the data to a folder of its own",
        )
    prepare(config, DATASET)


if __name__ == "__main__":
    run("prepare", main)
