"""Markdown tables, with users' text kept as text."""

import re
from collections.abc import Iterable, Mapping, Sequence

from captioning.evaluation.estimates import Estimate
from captioning.reporting.seeds import spread

LOWER_IS_BETTER = ("false_alarms", "noun_false_alarms", "self-BLEU", "CHAIR")
NEGLIGIBLE = 0.005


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


def points(estimate: Estimate | None, signed: bool = False) -> str:
    """Times 100, with the SD over seeds if there are several, and the 95% interval."""
    if estimate is None:
        return "–"
    value, low, high = (
        f"{round(100 * number, 1) + 0.0:{'+' * signed}.1f}"
        for number in (estimate.value, *estimate.interval)
    )
    sd = spread(estimate)
    return f"{value}{'' if sd is None else f' ± {100 * sd:.1f}'} ({low} to {high})"


def verdict(metric: str, difference: Estimate) -> int:
    """1 if the difference is a gain and -1 if a loss; 0 if its interval holds zero."""
    return -difference.sign if metric.startswith(LOWER_IS_BETTER) else difference.sign


def is_same(difference: Estimate) -> bool:
    """No image and no seed tells the two apart, as when they have the same first captions."""
    return not difference.value and difference.interval == (0, 0)


def judged(metric: str, difference: Estimate, gain: str, loss: str) -> str:
    """A difference that is shown to be absent is not one that cannot be told."""
    if found := verdict(metric, difference):
        return gain if found > 0 else loss
    if is_same(difference):
        return "the same"
    return "about the same" if is_negligible(difference) else "cannot tell"


def is_negligible(difference: Estimate) -> bool:
    return max(map(abs, difference.interval)) < NEGLIGIBLE


def listed(values: Mapping[str, object], *without: str) -> str:
    shown = {k: f"({listed(v)})" if isinstance(v, Mapping) else v for k, v in values.items()}
    return ", ".join(f"{k} {v}".removesuffix(" ()") for k, v in shown.items() if k not in without)


def page(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"
