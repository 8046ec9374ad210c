"""Check that the chosen metrics' programs and models are installed, before any scoring starts."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from captioning.base.errors import CaptioningError
from captioning.base.parts import Need
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.java import getting_java, java_version
from captioning.evaluation.registry import RECALL, metric_class
from captioning.evaluation.spice import LAST_JAVA
from captioning.language.parsers import ParseConfig


def _java(old: bool) -> Iterator[tuple[Need, str]]:
    try:
        version = java_version("scoring")
    except CaptioningError:  # macOS has a `java` that only fails
        yield "java", f"Java: {getting_java(old)}"
    else:
        if old and version > LAST_JAVA:
            yield "old java", f"Java 8 to {LAST_JAVA}, not {version}: {getting_java(old)}"


def check_parser(parse: ParseConfig) -> None:
    if remedy := parse.part.missing():
        raise CaptioningError(f"finding pairs needs {remedy}")


def _missing(config: EvaluateConfig, parse: ParseConfig) -> Iterator[tuple[Need, str]]:
    """Yield each missing requirement, with the command that installs it."""
    python = shlex.quote(sys.executable)
    if config.needing("java"):
        yield from _java(bool(config.needing("old java")))
    if remedy := parse.part.missing():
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
    for name in (name for name in config.metrics if name != RECALL):
        if absent := [each for each in metric_class(name).programs if not shutil.which(each)]:
            lines.append(f"  {name} needs {' and '.join(absent)} on the PATH")
            left = [other for other in left if other != name]
    if lines:
        rest = [f"To run the other metrics now, add --metrics {','.join(left)}"] if left else []
        raise CaptioningError(
            "\n".join(["some metrics need software that is not installed.", *lines, *rest])
        )
