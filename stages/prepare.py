"""Generate, read or download the data set."""

from captioning.datasets.location import PrepareConfig
from captioning.datasets.prepare import prepare
from captioning.store.layout import DATASET
from stages.common import Context, run


def main(stage: Context) -> None:
    prepare(stage.setting(PrepareConfig, "prepare"), DATASET)


if __name__ == "__main__":
    run("prepare", main)
