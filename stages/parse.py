"""Parse every caption, and read off its scene graph."""

from captioning.datasets.dataset import read_captions
from captioning.language.parsers import ParseConfig, Parser
from captioning.language.stored_parses import write_parses
from captioning.store.layout import DATASET, PARSES, RESUME, SETTINGS
from stages.common import run, setting


def main() -> None:
    parser = Parser(setting(ParseConfig, "parse"))
    inputs = [SETTINGS / "code/parse.json", SETTINGS / "parse.json"]
    captions = read_captions(DATASET)
    write_parses(PARSES, captions.texts, captions.images, parser, RESUME / "parse", inputs)


if __name__ == "__main__":
    run("parse", main)
