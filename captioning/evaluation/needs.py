"""Check that the chosen metrics' programs and models are installed, before any scoring starts."""

import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from captioning.base.errors import CaptioningError
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.java import getting_java, java_version
from captioning.evaluation.spice import LAST_JAVA
from captioning.language.cache import installed_version
from captioning.language.parsers import ParseConfig


def _java(old: bool) -> Iterator[tuple[str, str]]:
    try:
        version = java_version("scoring")
    except CaptioningError:  # macOS has a `java` that only fails
        yield "java", f"Java: {getting_java(old)}"
    else:
        if old and version > LAST_JAVA:
            yield "old java", f"Java 8 to {LAST_JAVA}, not {version}: {getting_java(old)}"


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


def _missing(config: EvaluateConfig, parse: ParseConfig) -> Iterator[tuple[str, str]]:
    """Yield each missing requirement, with the command that installs it."""
    python = shlex.quote(sys.executable)
    if config.needing("java"):
        yield from _java(bool(config.needing("old java")))
    if remedy := _parser(parse):
        yield "parser", remedy
    if not all(map(find_spec, ("torch", "transformers", "open_clip"))):
        yield (
            "torch",
            f'torch: in a clone of the project, {python} -m pip install ".[caption]"',
        )


def check_needs(config: EvaluateConfig, parse: ParseConfig) -> None:
    lines, left = [], list(config.metrics)
    for need, remedy in _missing(config, parse):
        if names := config.needing(need):
            lines.append(f"  {', '.join(names)} {'needs' if len(names) == 1 else 'need'} {remedy}")
            left = [name for name in left if name not in names]
    if lines:
        rest = [f"To run the other metrics now, add --metrics {','.join(left)}"] if left else []
        raise CaptioningError(
            "\n".join(["some metrics need software that is not installed.", *lines, *rest])
        )
