"""A workspace's git repository."""

import subprocess
from pathlib import Path

from captioning.base.errors import require


def git(folder: Path, *arguments: str, check: bool = True) -> str:
    done = subprocess.run(
        ["git", "--literal-pathspecs", "-C", folder, *arguments], capture_output=True, text=True
    )
    require(not check or done.returncode == 0, f"git failed in {folder}: {done.stderr.strip()}")
    return done.stdout.rstrip()


def commit(folder: Path, message: str, *paths: str) -> None:
    """`dvc exp` needs a commit, even from a user who has never told git their name."""
    identity = []
    for key, otherwise in (("user.name", "captioning"), ("user.email", "captioning@localhost")):
        identity += ["-c", f"{key}={git(folder, 'config', key, check=False) or otherwise}"]
    git(folder, "add", "--", *paths)
    if git(folder, "status", "--porcelain", "--", *paths):
        git(folder, *identity, "commit", "--quiet", "--message", message, "--", *paths)
