"""A user's own trainer as a command: the code that it is made of, and running it."""

import shlex
import subprocess
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.base.sources import reach


def filled(text: str, values: Mapping[str, object]) -> str:
    """Only these names are replaced, so other braces stay, as in an argument that is JSON."""
    for name, value in values.items():
        text = text.replace(f"{{{name}}}", str(value))
    return text


def code_of(command: str) -> Iterator[str]:
    """Every word that may name a file, and what a Python script or module imports from beside it."""
    words = [word.rpartition("=")[2] for word in shlex.split(command)]
    yield from words
    modules = [(word, Path()) for flag, word in pairwise(words) if flag == "-m"]
    modules += [(f"{word}.__main__", root) for word, root in modules]
    modules += [(Path(word).stem, Path(word).parent) for word in words if word.endswith(".py")]
    for module, root in modules:
        yield from map(str, reach([module], root, without="captioning"))


def run_command(name: str, command: str, values: Mapping[str, object]) -> None:
    """With no shell, so that a value stays one argument. Its output goes where the stage's does."""
    words = [filled(word, values) for word in shlex.split(command)]
    try:
        status = subprocess.run(words, stdin=subprocess.DEVNULL).returncode
    except OSError as error:
        raise CaptioningError(f"{name}: cannot run {words[0]}: {error.strerror}") from None
    require(
        status == 0, f"{name}: this ended with status {status}, after the output above: {command}"
    )
    require(Path(str(values["results"])).is_file(), f"{name}: the command wrote no {{results}}")
