"""Update `speed.md` and `speed.json`. Each benchmark replaces only its own section and keys."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from captioning.base.files import write_json, write_text
from captioning.reporting.markdown import page

SECTIONS = ("Time to a trained captioner", "Steps and searches", "SPICE", "Commands")


def record(out: Path, heading: str, blocks: list[str], results: Mapping[str, Any]) -> str:
    """Write the section `heading` and add `results` to the JSON. Return the section's text."""
    text_file, json_file = out / "speed.md", out / "speed.json"
    earlier = text_file.read_text("utf-8") if text_file.exists() else ""
    sections = {part.partition("\n")[0]: part.strip() for part in re.split("(?m)^(?=## )", earlier)}
    own = sections[f"## {heading}"] = page(f"## {heading}", *blocks).strip()
    write_text(text_file, page("# Speed", *(sections.get(f"## {name}", "") for name in SECTIONS)))
    kept = json.loads(json_file.read_bytes()) if json_file.exists() else {}
    write_json(json_file, kept | dict(results))
    return own
