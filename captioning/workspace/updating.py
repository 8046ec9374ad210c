"""`captioning update`: gives a workspace this release's code, and lists its stages in plan.json.

Each step can be repeated, so an interrupted update can be run again.
"""

import hashlib
import shutil
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.base.files import write_text
from captioning.base.textfiles import read_json, read_text, read_yaml
from captioning.store.layout import (
    KEPT,
    LIBRARY_LINK,
    LOCK,
    PARAMS,
    PLAN,
    RELEASE,
    REPORTS,
    UPDATING,
)
from captioning.workspace import migration
from captioning.workspace.git import commit, committed_files, differing, git
from captioning.workspace.old_limits import lift_old_limits
from captioning.workspace.planning import plan_of, refresh_plan
from captioning.workspace.recipes import Recipes
from captioning.workspace.release import (
    FOLDERS,
    SETTINGS,
    TEMPLATE,
    Digests,
    code_files,
    install,
    is_source,
    short_digest,
    write_record,
)
from captioning.workspace.stage_list import write_stage_list

COPY = "captioning"  # the first two releases gave each workspace a copy of the library
WATCHED = ".captioning/watched.json"  # and the second gave it this
NOT_IN_GIT = ("reports/*/tables/*", "reports/*/summary.txt", "reports/*/plots/*.pdf")


def _released(folder: Path) -> Digests:
    """The digests of the workspace's code as it was installed. The first release kept no record but git."""
    if (folder / RELEASE).exists():
        record = read_json(folder / RELEASE)
        return dict(record.get("files", record))
    files = committed_files(folder, "^Make a .* workspace$|^Update the pipeline's code$")
    ours = (name for name in files if name.partition("/")[0] in (*FOLDERS, COPY, "dvc.yaml"))
    return {name: hashlib.sha256(files[name]).hexdigest()[:16] for name in ours}


def _is_there(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _digest(path: Path) -> str | None:
    """None for a link or a folder, which no release makes."""
    return short_digest(path) if path.is_file() and not path.is_symlink() else None


def _aside(folder: Path) -> Path:
    """Return the folder `kept/N`, to which this update moves the files that the user has edited.

    An update that was interrupted goes on with the same folder.
    """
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


def _remove_dropped(folder: Path, given: Digests, aside: Path) -> None:
    for name in given.keys() - code_files().keys():
        path = folder / name
        if path.resolve() == folder.resolve() / name and _digest(path) == given[name]:
            path.unlink()
    (folder / WATCHED).unlink(missing_ok=True)
    for top in (*FOLDERS, COPY):
        for cache in [] if (folder / top).is_symlink() else [*(folder / top).rglob("__pycache__")]:
            shutil.rmtree(cache, ignore_errors=True)
    for emptied in sorted(
        {parent for name in given for parent in Path(name).parents}, reverse=True
    ):
        with suppress(OSError):  # it has files
            (folder / emptied).rmdir()
    if _is_there(folder / COPY):  # what is left is the user's, and would hide the installed library
        _move_aside(folder, Path(COPY), aside)


def _ignore_generated(folder: Path) -> None:
    """Add this release's ignore rules. DVC refuses to cache a report's file that git still tracks."""
    for name in (".gitignore", ".dvcignore"):
        text = read_text(folder / name) if (folder / name).exists() else ""
        rules = (line for line in read_text(TEMPLATE / name).splitlines() if "/reports/" in line)
        if new := [rule for rule in rules if rule not in text.splitlines()]:
            write_text(folder / name, "\n".join([*text.splitlines(), *new, ""]))
    tracked = git(folder, "ls-files", "-z", "--", str(REPORTS)).split("\0")
    if generated := [name for name in tracked if any(map(Path(name).match, NOT_IN_GIT))]:
        git(folder, "rm", "--quiet", "--cached", "--force", "--", *generated)


def _files_under(folder: Path, top: str | Path) -> list[str]:
    paths = (path for path in (folder / top).rglob("*") if path.is_symlink() or path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _notes(folder: Path, aside: Path, ours: set[str]) -> list[str]:
    notes, code = [], code_files()
    for name in _files_under(folder, aside):
        was = Path(name).relative_to(aside)
        why = (
            "stages use the installed library"
            if was.parts[0] == COPY
            else "this release has a new one"
        )
        notes.append(
            f"Kept your {was} as {name}, since {why}. Your change has no effect until you carry it over."
        )
    for name in sorted({"dvc.yaml", *(n for top in FOLDERS for n in _files_under(folder, top))}):
        if name not in code:
            notes.append(f"Kept your {name} where it is. This release has no such file.")
        elif name not in ours:
            notes.append(f"Kept your {name} where it is.")
    return notes


def _commit(folder: Path, ours: set[str]) -> list[str]:
    """Commit the new code. The workspace works without the commit, so a failure is only a note."""
    staged = differing(folder, "--cached") & differing(folder)  # versions that only the index has
    gone = differing(folder, "--diff-filter=D", "HEAD", "--", *FOLDERS, COPY, WATCHED) - staged
    paths = {str(RELEASE), *ours}
    # After a mere edit to params.yaml, plan.json belongs in the user's commit of that edit.
    if git(folder, "status", "--porcelain", "--ignored", "--", str(RELEASE), check=False):
        paths |= {str(path) for path in (PLAN, LIBRARY_LINK) if _is_there(folder / path)}
    paths -= staged
    try:
        commit(folder, "Update the pipeline's code", *paths, gone=sorted(gone))
    except CaptioningError as error:
        return [f"The update is complete, but not committed, since {error}"]
    return [
        f"Kept the version of {name} that you had staged, in git's index." for name in staged & ours
    ]


def update(folder: Path) -> list[str]:
    """Returns notes for the user: which of their files were kept where, and what will run again."""
    require(
        all((folder / name).exists() for name in ("params.yaml", ".git"))
        and ((folder / UPDATING).exists() or (folder / "dvc.yaml").exists()),
        f"{folder} is not a workspace: make one with `captioning init`",
    )
    folder = folder.absolute()
    if is_source(folder):  # which is its own release
        with chdir(folder):
            refresh_plan()
        return []
    given, aside, code = _released(folder), _aside(folder), code_files()
    record = read_json(folder / RELEASE) if (folder / RELEASE).exists() else {}
    with chdir(folder):
        if migration.is_needed():
            migration.note_finished(given)
            write_stage_list({})  # the sign, if this is interrupted, that dvc.yaml may be new
        _install_code(folder, given, aside)
        _remove_dropped(folder, given, aside)
        for name in SETTINGS:
            if not _is_there(folder / name):
                install(TEMPLATE / name, folder / name)
        _ignore_generated(folder)
        said = migration.carry_over()
        try:
            said += lift_old_limits()
            refresh_plan()
            if LOCK.exists():
                stages = plan_of(Path(), read_yaml(PARAMS)).stages.values()
                said += Recipes().changes_since(record.get("recipes", {}), stages)
        except CaptioningError as error:
            said.append(f"Fix this before `dvc repro`: {error}")
    write_record(folder)
    every = code | {name: TEMPLATE / name for name in SETTINGS}
    ours = {name for name, path in every.items() if _digest(folder / name) == short_digest(path)}
    said += _commit(folder, ours)
    notes = _notes(folder, aside, ours)
    (folder / UPDATING).unlink()
    return notes + said
