"""The user's own files that a stage reads: those that its settings name, and a plug-in's."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from captioning.base.plugins import is_plugin
from captioning.base.sources import plugin_sources, read_source
from captioning.base.textfiles import read_text
from captioning.store.digests import files_under
from captioning.store.layout import ARTIFACTS, LOCK, PARAMS, PLAN, REPORTS


def _is_input(path: Path) -> bool:
    """Any text may come here. What holds the workspace, or is written by it, is no input."""
    here, whole = Path.cwd(), Path(os.path.abspath(path))  # noqa: PTH100  a link stays a link
    written = (here / name for name in (ARTIFACTS, REPORTS, PARAMS, PLAN, LOCK, ".dvc", ".git"))
    return (
        os.path.exists(path)  # noqa: PTH110  which takes a text of any length
        and not here.is_relative_to(whole)
        and not any(map(whole.is_relative_to, written))
    )


def _shortened(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _bases(config: Path) -> Iterator[Path]:
    """A detectron2 config may build on another."""
    for line in read_text(config).splitlines():
        key, _, value = line.partition(":")
        if key == "_BASE_":
            yield from named_paths(str(config.parent / value.partition("#")[0].strip(" '\"")))


def named_paths(value: object) -> Iterator[Path]:
    """The files and folders that exist, of those that any text in `value` could name."""
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from named_paths(inner)
    elif isinstance(value, str) and _is_input(path := Path(value.removeprefix("local-dir:"))):
        yield path
        if path.suffix == ".yaml" and path.is_file():
            yield from _bases(path)


def plugin_paths(name: str) -> list[Path]:
    """Return a plug-in's source files, its package's data files, and the paths in its strings."""
    if not is_plugin(name):
        return []
    root, sources = plugin_sources(name)
    found = set(sources)
    for source in sources:
        if source.parent != root:
            found.update(file for file in files_under(source.parent) if file.suffix != ".py")
        for text in read_source(source, root).strings:
            for path in (Path(text), source.parent / text):
                # Not a folder such as /tmp, which is named to be written to.
                if _is_input(path) and (path.is_file() or not Path(text).is_absolute()):
                    found.add(path)
    return sorted({_shortened(path) for path in found if _is_input(path)})


def plugin_package(name: str) -> Path:
    """Its top-level package or module, which DVC can watch while files come and go inside it."""
    root, top = plugin_sources(name)[0], name.partition(":")[0].partition(".")[0]
    return _shortened(root / top if (root / top).is_dir() else root / f"{top}.py")


def outermost(paths: Iterable[Path]) -> list[Path]:
    every = set(paths)
    return sorted(path for path in every if every.isdisjoint(path.parents))
