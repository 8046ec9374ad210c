"""Generate, read or download the data set."""

from captioning.data.location import PrepareConfig
from captioning.data.prepare import prepare
from captioning.layout import DATASET
from stages.common import run, setting


def main() -> None:
    prepare(setting(PrepareConfig, "prepare"), DATASET)


if __name__ == "__main__":
    run("prepare", main)
