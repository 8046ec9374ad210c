"""`init --lists`: the published lists from a copy, in place of a download."""

from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.base.settings import load_settings
from captioning.benchmark import nikolaus
from captioning.benchmark.splitting import SplitConfig
from captioning.store.layout import USER_FILES


def take_lists(params: Any, folder: Path) -> dict[str, Path]:
    """Change `params` in place. Returns the files to copy, by their names in the workspace."""
    splits = [s for s in params["splits"].values() if s.get("lists") == nikolaus.PUBLISHED]
    require(splits, "--lists is for the coco profile, on COCO as published")
    copies, files = nikolaus.find_copies(folder), {}
    for split in splits:
        group = str(nikolaus.group_of(load_settings(SplitConfig, split, "splits").held_out()))
        split["lists"] = (USER_FILES / "lists" / nikolaus.file_name(group)).as_posix()
        files[split["lists"]] = copies[group]
    return files
