"""Markdown tables, with users' text kept as text."""

import re
from collections.abc import Iterable, Sequence

from captioning.evaluation.estimates import Estimate

LOWER_IS_BETTER = ("false_alarms", "noun_false_alarms", "self-BLEU")


def escape(value: object) -> str:
    text = " ".join(str(value).split())
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> str:
    """Padded, so that it reads in a terminal too. The first `labels` columns align left."""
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


def points(estimate: Estimate | None, signed: bool = False) -> str:
    """Times 100, with the 95% interval."""
    if estimate is None:
        return "–"
    value, low, high = (
        f"{round(100 * number, 1) + 0.0:{'+' * signed}.1f}"
        for number in (estimate.value, *estimate.interval)
    )
    return f"{value} ({low} to {high})"


def verdict(metric: str, difference: Estimate) -> int:
    """1 if the difference is a gain and -1 if a loss; 0 if its interval holds zero."""
    return -difference.sign if metric.startswith(LOWER_IS_BETTER) else difference.sign


def page(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"
