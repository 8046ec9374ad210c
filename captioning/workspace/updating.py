"""Giving a workspace this release's code. Each step can be done twice, so a killed update can go on."""

import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.base.files import write_text
from captioning.store.layout import KEPT, RELEASE, UPDATING, WATCHED
from captioning.workspace.git import commit, differing
from captioning.workspace.migration import migrate_lock
from captioning.workspace.release import (
    FOLDERS,
    LIBRARY,
    SETTINGS,
    TEMPLATE,
    Digests,
    code_files,
    install,
    read_record,
    short_digest,
    write_record,
)


def _is_there(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _digest(path: Path) -> str | None:
    """None for a link or a folder, which no release makes."""
    return short_digest(path) if path.is_file() and not path.is_symlink() else None


def _aside(folder: Path) -> Path:
    """This update's own folder under `kept`, which its marker remembers."""
    if not (folder / UPDATING).exists():
        free = next(n for n in count(1) if not _is_there(folder / KEPT / str(n)))
        write_text(folder / UPDATING, str(free))
    return KEPT / str(int((folder / UPDATING).read_text()))


def _move_aside(folder: Path, name: Path, aside: Path) -> None:
    target = folder / aside / name
    while _is_there(target):  # changed again since an interrupted update
        target = target.with_name(f"{target.name}.again")
    target.parent.mkdir(parents=True, exist_ok=True)
    (folder / name).rename(target)


def _install_code(folder: Path, given: Digests, aside: Path) -> None:
    for name, source in code_files().items():
        for parent in reversed(Path(name).parents[:-1]):
            # Writing through a link would change files that are not the workspace's.
            if (folder / parent).is_symlink() or (folder / parent).is_file():
                _move_aside(folder, parent, aside)
        path, new = folder / name, short_digest(source)
        found = _digest(path)
        if found == new:
            continue
        if _is_there(path) and (found is None or found != given.get(name)):
            if new == given.get(name):  # the release has nothing new for it
                continue
            _move_aside(folder, Path(name), aside)
        install(source, path)


def _remove_dropped(folder: Path, given: Digests) -> None:
    for name in given.keys() - code_files().keys():
        path = folder / name
        if path.resolve() == folder.resolve() / name and _digest(path) == given[name]:
            path.unlink()
    for top in FOLDERS:
        for cache in list((folder / top).rglob("__pycache__")):
            shutil.rmtree(cache, ignore_errors=True)
    for emptied in sorted({Path(name).parent for name in given}, reverse=True):
        with suppress(OSError):  # it has files
            (folder / emptied).rmdir()


def _files_under(folder: Path, top: str | Path) -> list[str]:
    paths = (path for path in (folder / top).rglob("*") if path.is_symlink() or path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _notes(folder: Path, given: Digests, aside: Path, ours: set[str]) -> list[str]:
    notes, code = [], code_files()
    for name in _files_under(folder, aside):
        notes.append(
            f"Kept your {Path(name).relative_to(aside)} as {name}, since this release has a new one. "
            "Your change has no effect until you carry it over."
        )
    for name in sorted({"dvc.yaml", *(n for top in FOLDERS for n in _files_under(folder, top))}):
        if name in given and name not in code:
            notes.append(
                f"Kept your {name} where it is. This release has no such file, so your change has "
                "no effect until you carry it over."
            )
        elif name not in ours:
            notes.append(f"Kept your {name} where it is.")
    return notes


def _commit(folder: Path, ours: set[str]) -> list[str]:
    """The workspace works without the commit, so a hook or a merge that stops it is only said."""
    staged = differing(folder, "--cached") & differing(folder)  # versions that only the index has
    gone = differing(folder, "--diff-filter=D", "HEAD", "--", *FOLDERS) - staged
    paths = {str(RELEASE), str(WATCHED), *ours} - staged
    try:
        commit(folder, "Update the pipeline's code", *paths, gone=sorted(gone))
    except CaptioningError as error:
        return [f"The update is whole, but not committed, since {error}"]
    return [
        f"Kept the version of {name} that you had staged, in git's index." for name in staged & ours
    ]


def update(folder: Path) -> list[str]:
    """Says what it kept, and where."""
    require(
        all((folder / name).exists() for name in ("params.yaml", ".git"))
        and ((folder / UPDATING).exists() or (folder / "dvc.yaml").exists()),
        f"{folder} is not a workspace: make one with `captioning init`",
    )
    require(
        (folder / "captioning").resolve() != LIBRARY.resolve()
        and not ((folder / "hatch_build.py").exists() and (folder / "pyproject.toml").exists()),
        f"{folder} is a source of this program, not a copy to update",
    )
    given, aside, code = read_record(folder), _aside(folder), code_files()
    _install_code(folder, given, aside)
    _remove_dropped(folder, given)
    for name in SETTINGS:
        if not _is_there(folder / name):
            install(TEMPLATE / name, folder / name)
    said = migrate_lock(folder)
    write_record(folder, given)
    every = code | {name: TEMPLATE / name for name in SETTINGS}
    ours = {name for name, path in every.items() if _digest(folder / name) == short_digest(path)}
    said += _commit(folder, ours)
    notes = _notes(folder, given, aside, ours)
    (folder / UPDATING).unlink()
    return notes + said
