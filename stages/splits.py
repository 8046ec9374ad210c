"""Make one split."""

from captioning.benchmark.splitting import SplitConfig, make_split
from captioning.language.parsers import ParseConfig
from captioning.store.layout import DATASET
from stages.common import Context, run


def main(stage: Context, split: str) -> None:
    config, parse = stage.setting(SplitConfig, "split"), stage.setting(ParseConfig, "parse")
    make_split(split, config, DATASET, parse).write(stage.files.split)


if __name__ == "__main__":
    run("splits", main)
