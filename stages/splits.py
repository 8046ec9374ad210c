"""Make one split."""

from captioning.benchmark.splitting import SplitConfig, make_split
from captioning.language.parsers import ParseConfig
from captioning.store.layout import DATASET, SplitFiles
from stages.common import run, setting


def main(split: str) -> None:
    config = setting(SplitConfig, f"splits.{split}")
    make_split(split, config, DATASET, setting(ParseConfig, "parse")).write(SplitFiles(split).split)


if __name__ == "__main__":
    run("splits", main)
