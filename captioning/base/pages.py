"""Build self-contained HTML pages, which load no other file."""

import json
from pathlib import Path
from string import Template


def script_json(data: object) -> str:
    """Return JSON that is safe in a `<script>` element: no text in it can close the element."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def fill_page(template: Path, **parts: str) -> str:
    """Fill an HTML template with `parts`, without escaping them.

    `$style` and `$script` are replaced by the .css and .js files beside the template.
    """
    page, style, script = (
        template.with_suffix(suffix).read_text(encoding="utf-8")
        for suffix in (".html", ".css", ".js")
    )
    return Template(page).substitute(parts, style=style, script=script)
