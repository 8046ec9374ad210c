"""Markdown tables, with users' text kept as text."""

import re
from collections.abc import Iterable, Mapping, Sequence

from captioning.evaluation.estimates import Estimate


class Markdown(str):
    """What is escaped already."""


def escape(value: object, trim: bool = True) -> str:
    if isinstance(value, Markdown):
        return value
    text = " ".join(str(value).split()) if trim else re.sub(r"\s+", " ", str(value))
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


def in_points(number: float, signed: bool = False) -> str:
    """Times 100. Every score and bound is printed through this, so that one figure never reads as two."""
    return f"{round(100 * number, 1) + 0.0:{'+' if signed else ''}.1f}"


def points(estimate: Estimate | None, signed: bool = False) -> str:
    """Times 100, with the SD over seeds if there are several, and the 95% interval."""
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
