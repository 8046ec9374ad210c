"""Resume state outlives its stage, until DVC has stored the stage's output.

DVC hashes and copies an output after the stage has ended. If it is killed then, the next run
deletes the output, and only the resume state saves the work.
"""
# Plumbing: no result depends on this file.

import json
import shutil
from contextlib import suppress
from pathlib import Path

from captioning.base.files import write_json

NOTE = "delivered.json"


def keep_until_stored(resume: Path, output: Path) -> None:
    """Call last in a stage, with one file of its output."""
    write_json(resume / NOTE, {"path": str(output.absolute()), "inode": output.stat().st_ino})
    # DVC leaves a plain file as it is, but always replaces one that has a second name.
    (link := resume / "delivered.link").unlink(missing_ok=True)
    with suppress(OSError):  # a file system without links keeps the state
        link.hardlink_to(output)


def release_stored(root: Path) -> None:
    """Remove the resume state of each output that DVC has since replaced from its cache."""
    for note in list(root.rglob(NOTE)):
        with suppress(OSError, ValueError):  # deleted for a rerun, or released by another stage
            delivered = json.loads(note.read_bytes())
            if Path(delivered["path"]).stat().st_ino != delivered["inode"]:
                shutil.rmtree(note.parent)
