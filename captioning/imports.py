"""Which source files a script imports, read from the source without running it."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from captioning.artifacts import file_digest

# These cannot change what a stage writes. The registry's choice shows in a model's fingerprint.
PLUMBING = {
    "captioning/downloads.py",
    "captioning/errors.py",
    "captioning/exits.py",
    "captioning/hardware.py",
    "captioning/layout.py",
    "captioning/models/registry.py",
    "captioning/settings.py",
    "captioning/leftovers.py",
    "stages/common.py",
}


def _modules(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@cache
def imported(file: Path) -> frozenset[str]:
    return frozenset(_modules(file.read_text(encoding="utf-8")))


def code_of(script: str, root: Path = Path()) -> dict[str, str]:
    """The digest of the script, of all that it imports from `root`, and of the YAML files they name."""
    found: dict[str, str] = {}
    waiting = [script]
    while waiting:
        name = waiting.pop()
        file = root / name
        if name in found or name in PLUMBING or not file.is_file():
            continue
        found[name] = file_digest(file)
        if file.suffix == ".py":
            waiting += [f"{module.replace('.', '/')}.py" for module in imported(file)]
            source, beside = file.read_text(encoding="utf-8"), file.parent.glob("*.yaml")
            named = (data for data in beside if f'"{data.name}"' in source)
            waiting += [data.relative_to(root).as_posix() for data in named]
    return dict(sorted(found.items()))
