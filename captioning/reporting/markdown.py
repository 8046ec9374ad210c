"""Build Markdown tables and pages. Text from users is escaped, so it is never read as markup."""

import re
from collections.abc import Iterable, Mapping, Sequence

from captioning.evaluation.estimates import Estimate


class Markdown(str):
    """Text that is already Markdown, and must not be escaped again."""


def escape(value: object, trim: bool = True) -> str:
    if isinstance(value, Markdown):
        return value
    text = " ".join(str(value).split()) if trim else re.sub(r"\s+", " ", str(value))
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> str:
    """A table, padded to be readable in a terminal. The first `labels` columns align left."""
    cells = [[escape(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    rule = ["-" * w if i < labels else "-" * (w - 1) + ":" for i, w in enumerate(widths)]
    return "\n".join(
        "| "
        + " | ".join(
            cell.ljust(widths[i]) if i < labels else cell.rjust(widths[i])
            for i, cell in enumerate(row)
        )
        + " |"
        for row in (cells[0], rule, *cells[1:])
    )


def table_or_line(header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> str:
    """A table if there are rows to compare, a line of text for a single row, and "" for none."""
    rows = list(rows)
    if len(rows) != 1:
        return table(header, rows, labels) if rows else ""
    subject, *cells = map(escape, rows[0])
    facts = (
        f"{escape(title)}{'' if title.endswith('?') else ':'} {cell}"
        for title, cell in zip(header[1:], cells, strict=True)
        if cell != "–"
    )
    return f"**{subject}**. {'; '.join(facts)}."


def section(heading: str, body: str, note: str = "") -> str:
    """A heading, a note that explains the body, and the body. Empty if the body is empty."""
    return page(heading, note, body).rstrip() if body else ""


def in_points(number: float, signed: bool = False) -> str:
    """Format a score times 100. All pages use this, so a figure is rounded the same everywhere."""
    return f"{round(100 * number, 1) + 0.0:{'+' if signed else ''}.1f}"


def points(estimate: Estimate | None, signed: bool = False) -> str:
    """Format a score times 100, with its SD over seeds (if there are several) and 95% interval."""
    if estimate is None:
        return "–"
    value, low, high = (in_points(each, signed) for each in (estimate.value, *estimate.interval))
    sd = "" if signed or estimate.spread is None else f" ± {in_points(estimate.spread)}"
    return f"{value}{sd} ({'no interval' if None in estimate.ends else f'{low} to {high}'})"


def listed(values: Mapping[str, object], *without: str) -> str:
    shown = {k: f"({listed(v)})" if isinstance(v, Mapping) else v for k, v in values.items()}
    return ", ".join(f"{k} {v}".removesuffix(" ()") for k, v in shown.items() if k not in without)


def page(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"
