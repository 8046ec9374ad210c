"""A workspace's git repository."""

import subprocess
import tarfile
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from captioning.base.errors import require


def git(folder: Path, *arguments: str, check: bool = True) -> str:
    done = subprocess.run(
        ["git", "--literal-pathspecs", "-C", folder, *arguments], capture_output=True, text=True
    )
    why = (done.stderr or done.stdout).strip() or f"status {done.returncode}"
    require(not check or done.returncode == 0, f"git failed in {folder}: {why}")
    return done.stdout.rstrip()


def commit(folder: Path, message: str, *paths: str, gone: Sequence[str] = ()) -> None:
    """`dvc exp` needs a commit, even from a user who has never told git their name."""
    identity = []
    for key, otherwise in (("user.name", "captioning"), ("user.email", "captioning@localhost")):
        identity += ["-c", f"{key}={git(folder, 'config', key, check=False) or otherwise}"]
    git(folder, "add", *([] if "." in paths else ["--force"]), "--", *paths)
    paths += tuple(gone)
    if git(folder, "status", "--porcelain", "--", *paths):
        git(folder, *identity, "commit", "--quiet", "--message", message, "--", *paths)


def differing(folder: Path, *options: str) -> set[str]:
    """The paths that `git diff` names. Before the first commit, none."""
    names = git(folder, "diff", "--name-only", "--no-renames", "-z", *options, check=False)
    return set(filter(None, names.split("\0")))


def committed_files(folder: Path, subject: str) -> dict[str, bytes]:
    """Those of the latest commit whose message matches the pattern. If there is none, no files."""
    found = git(folder, "log", "-1", "--format=%H", "-E", f"--grep={subject}", check=False)
    if not found:
        return {}
    done = subprocess.run(["git", "-C", folder, "archive", found], capture_output=True, check=True)
    with tarfile.open(fileobj=BytesIO(done.stdout)) as archive:
        files = (
            (member.name, archive.extractfile(member)) for member in archive if member.isfile()
        )
        return {name: file.read() for name, file in files if file}
