"""What the chosen metrics need that pip does not bring, said once and before any work."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from captioning.base.errors import CaptioningError
from captioning.evaluation.config import TOKENIZED
from captioning.evaluation.java import getting_java, java_version
from captioning.evaluation.spice import LAST_JAVA
from captioning.language.cache import installed_version
from captioning.language.parsers import ParseConfig

PARSED = {"recall", "graph"}


def _java(metrics: Sequence[str]) -> Iterator[tuple[set[str], str]]:
    old = "spice" in metrics
    try:
        version = java_version("scoring")
    except CaptioningError:  # macOS has a `java` that only fails
        yield TOKENIZED, f"Java: {getting_java(old)}"
    else:
        if old and version > LAST_JAVA:
            yield {"spice"}, f"Java 8 to {LAST_JAVA}, not {version}: {getting_java(old)}"


def _parser(parse: ParseConfig) -> str | None:
    python, model = shlex.quote(sys.executable), parse.model_name
    if parse.backend == "stanza" and not find_spec("stanza"):
        return f"stanza: {python} -m pip install stanza"
    if parse.backend == "spacy" and not (installed_version(model) or Path(model).exists()):
        return f"spaCy's model {model}: {python} -m spacy download {shlex.quote(model)}"
    return None


def check_parser(parse: ParseConfig) -> None:
    if remedy := _parser(parse):
        raise CaptioningError(f"finding pairs needs {remedy}")


def _missing(metrics: Sequence[str], parse: ParseConfig) -> Iterator[tuple[set[str], str]]:
    """The metrics that cannot run, with what they lack and the command that gets it."""
    python = shlex.quote(sys.executable)
    if TOKENIZED.intersection(metrics):
        yield from _java(metrics)
    if remedy := _parser(parse):
        yield PARSED, remedy
    if not all(map(find_spec, ("torch", "transformers", "open_clip"))):
        yield (
            {"clipscore"},
            f'torch: in a clone of the project, {python} -m pip install ".[caption]"',
        )


def check_needs(metrics: Sequence[str], parse: ParseConfig) -> None:
    lines, left = [], list(metrics)
    for needing, remedy in _missing(metrics, parse):
        if names := [name for name in metrics if name in needing]:
            lines.append(f"  {', '.join(names)} need{'s' * (len(names) == 1)} {remedy}")
            left = [name for name in left if name not in needing]
    if lines:
        rest = f"The rest runs now: --metrics {','.join(left)}"
        head = "some of what this needs is not installed."
        raise CaptioningError("\n".join([head, *lines, *[rest] * bool(left)]))
