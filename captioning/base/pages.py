"""Web pages that are one file each, and load nothing."""

import json
from pathlib import Path
from string import Template


def script_json(data: object) -> str:
    """JSON for a `<script>` element, which no text in it can end."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def fill_page(template: Path, **parts: str) -> str:
    """`$style` and `$script` are the .css and .js files beside the template. Nothing is escaped."""
    page, style, script = (
        template.with_suffix(suffix).read_text(encoding="utf-8")
        for suffix in (".html", ".css", ".js")
    )
    return Template(page).substitute(parts, style=style, script=script)
