"""Publish a stage's Markdown outputs as Prefect artifacts."""

import re
from pathlib import Path

from prefect.artifacts import create_markdown_artifact

# Prefect serves none of the workspace's files, so a link to one would lead nowhere.
_LOCAL_LINK = re.compile(r"(?<!\\)!?\[([^\[\]]*)\]\((?!https?://|#)([^()\s]+)\)")


def publish(page: Path, copy: Path | None = None) -> None:
    """Publish a page under a key made from its path. The description gives the path of any `copy`."""
    name = page.absolute().relative_to(Path.cwd())
    create_markdown_artifact(
        _LOCAL_LINK.sub(r"\1 (`\2`)", page.read_text(encoding="utf-8")),
        key=re.sub(r"[^a-z0-9]+", "-", str(name.with_suffix("")).lower()),
        description=f"`{copy or name}`",
    )
