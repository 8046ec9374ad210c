"""The estimates as printed: a line for each stage of DVC's that takes a while."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from captioning.workspace.rehearsal.estimates import Estimate

ALONE = 60  # seconds, below which a stage shares a line with the others of its name


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s"


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _together(name: str, parts: Sequence[Estimate]) -> Estimate:
    return Estimate(
        name,
        sum(part.seconds for part in parts),
        max(part.memory for part in parts),
        max(part.gpu_memory for part in parts),
        sum(part.disk for part in parts),
    )


def table(estimates: Iterable[Estimate]) -> str:
    stages, lines = defaultdict(list), defaultdict(list)
    for estimate in estimates:
        stages[estimate.stage].append(estimate)
    for name, parts in stages.items():
        stage, (kind, at, _) = _together(name, parts), name.partition("@")
        lines[f"{kind}@*" if at and stage.seconds < ALONE else name].append(stage)
    rows = [
        _together(parts[0].stage if len(parts) == 1 else f"{name} ({len(parts)})", parts)
        for name, parts in lines.items()
    ]
    rows.append(_together("In all", rows))
    cells = [["Stage", "Time", "Memory", "GPU memory", "Disk"]]
    cells += [
        [r.stage, duration(r.seconds), *map(_size, (r.memory, r.gpu_memory, r.disk))] for r in rows
    ]
    if not rows[-1].gpu_memory:
        cells = [[*row[:3], row[4]] for row in cells]
    width = max(len(row[0]) for row in cells)
    return "\n".join(name.ljust(width) + "".join(f"{c:>12}" for c in rest) for name, *rest in cells)
