"""Plug-ins: a user's own classes, named as `package.module:Class`."""

import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from pathlib import Path

from captioning.base.errors import CaptioningError, require


def is_plugin(name: str) -> bool:
    return ":" in name


def plugin_class(name: str, key: str) -> type:
    """`key` is the setting that names it."""
    require(
        re.fullmatch(r"\w+(\.\w+)*:\w+", name),
        f"{key} is {name}: write a module and a class, as in my_code.gru:Gru for the class Gru in "
        "my_code/gru.py",
    )
    module, attribute = name.split(":")
    try:
        found = getattr(import_module(module), attribute, None)
    except Exception as error:  # whatever the user's file raises
        raise CaptioningError(f"{key} is {name}, and {_why(module, error)}") from error
    if not isinstance(found, type):
        raise CaptioningError(f"{key} is {name}, and {module} has no class {attribute}")
    return found


def _why(module: str, error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
        return f"there is no {module.replace('.', '/')}.py here, and no such package is installed"
    place = ""
    if not isinstance(error, SyntaxError):  # which names its own file and line
        frames = traceback.extract_tb(error.__traceback__)
        own = next((frame for frame in frames if frame.name == "<module>"), frames[-1])
        place = f" ({own.filename}, line {own.lineno})"
    return f"importing it fails with {type(error).__name__}: {error}{place}"


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Imports look in `folder` first, and what they found there is forgotten afterwards.

    So two exports can each have a module of one name, and neither replaces the caller's own.
    """
    tops = {path.stem for path in folder.glob("*.py")}
    tops |= {path.name for path in folder.glob("[!.]*/") if next(path.rglob("*.py"), None)}
    tops -= {"captioning", "stages", "flows"}  # which may be running already

    def take() -> dict[str, object]:
        names = [name for name in sys.modules if name.partition(".")[0] in tops]
        return {name: sys.modules.pop(name) for name in names}

    place, earlier = str(folder.absolute()), take()
    sys.path.insert(0, place)
    invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(place)
        take()
        sys.modules.update(earlier)  # type: ignore[arg-type]
