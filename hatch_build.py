"""Puts the workspace files into the wheel, as the template of `captioning init`."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FILES = (
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
    "data/.gitignore",
    "dvc.yaml",
    "prefect.toml",
    "prefect.yaml",
)


class Template(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # which reads them from the checkout, and must not be shadowed
            return
        root = Path(self.root)
        scripts = [*root.glob("stages/*.py"), *root.glob("flows/*.py")]
        for name in (*FILES, *(path.relative_to(root).as_posix() for path in scripts)):
            build_data["force_include"][str(root / name)] = f"captioning/template/{name}"
