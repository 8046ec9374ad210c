"""Parse every caption, and read off its scene graph."""

from captioning.data.dataset import read_captions
from captioning.language.parsers import ParseConfig, Parser
from captioning.language.store import write_parses
from captioning.layout import DATASET, PARSES
from stages.common import run, setting


def main() -> None:
    write_parses(PARSES, read_captions(DATASET), Parser(setting(ParseConfig, "parse")))


if __name__ == "__main__":
    run("parse", main)
