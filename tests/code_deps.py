"""Which files a stage script imports, read from the source."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
# These cannot change what a stage writes. The registry's choice shows in a model's fingerprint.
PLUMBING = {
    "captioning/downloads.py",
    "captioning/errors.py",
    "captioning/exits.py",
    "captioning/hardware.py",
    "captioning/layout.py",
    "captioning/models/registry.py",
    "captioning/settings.py",
    "stages/common.py",
}
DATA = {
    "captioning/language/concepts.py": "captioning/language/concepts.yaml",
    "captioning/vision/detector_training.py": "captioning/vision/small_detector.yaml",
}


def imported(file):
    for node in ast.walk(ast.parse((ROOT / file).read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def code_of(script):
    found, waiting = set(), [script]
    while waiting:
        file = waiting.pop()
        if file not in found and file not in PLUMBING and (ROOT / file).is_file():
            found.add(file)
            waiting += [f"{module.replace('.', '/')}.py" for module in imported(file)]
    return found | {DATA[file] for file in found if file in DATA}
