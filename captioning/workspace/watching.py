"""Has DVC notice an edit to a user's own classes, whose files only params.yaml names.

They cannot be dependencies: DVC refuses to run once one has been renamed. So `settings` lists them
here. While the list is not empty, `dvc.yaml` has a `watch` stage that refreshes their digests.
"""

from collections.abc import Iterable
from pathlib import Path

from captioning.base.files import file_digest, write_json
from captioning.base.textfiles import read_json
from captioning.store.layout import WATCHED


def watch(files: Iterable[Path], out: Path = WATCHED) -> None:
    here = Path.cwd()
    paths = {file.relative_to(here) if file.is_relative_to(here) else file for file in files}
    listed = [[str(path), file_digest(path) if path.is_file() else None] for path in sorted(paths)]
    write_json(out, {"watch": ["code"] if listed else [], "watched": listed})


def refresh_watched() -> None:
    watch(Path(name) for name, _ in read_json(WATCHED)["watched"])
