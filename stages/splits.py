"""Make one split."""

from captioning.benchmark.splitting import SplitConfig, make_split
from captioning.store.layout import DATASET, PARSES, SplitFiles
from stages.common import run, setting


def main(split: str) -> None:
    config = setting(SplitConfig, f"splits.{split}")
    make_split(split, config, DATASET, PARSES).write(SplitFiles(split).split)


if __name__ == "__main__":
    run("splits", main)
