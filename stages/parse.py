"""Parse every caption, and read off its scene graph."""

from captioning.datasets.dataset import read_captions
from captioning.language.parsers import ParseConfig, Parser
from captioning.language.stored_parses import write_parses
from captioning.store.layout import DATASET, PARSES
from stages.common import Context, run


def main(stage: Context) -> None:
    parser, captions = Parser(stage.setting(ParseConfig, "parse")), read_captions(DATASET)
    write_parses(
        PARSES, captions.texts, captions.images, parser, stage.resume_folder, [stage.settings_file]
    )


if __name__ == "__main__":
    run("parse", main)
