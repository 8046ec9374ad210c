"""Parse every caption, and read off its scene graph."""

from captioning.data.dataset import read_captions
from captioning.language.parsers import ParseConfig, Parser
from captioning.language.store import write_parses
from captioning.layout import DATASET, PARSES, RESUME, SETTINGS
from stages.common import run, setting


def main() -> None:
    parser = Parser(setting(ParseConfig, "parse"))
    inputs = [SETTINGS / "code/parse.json", SETTINGS / "parse.json"]
    write_parses(PARSES, read_captions(DATASET), parser, RESUME / "parse", inputs)


if __name__ == "__main__":
    run("parse", main)
