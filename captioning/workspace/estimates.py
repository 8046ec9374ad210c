"""From what a rehearsal's stages took to what the real ones will."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from captioning.base.settings import load_settings
from captioning.base.textfiles import read_json
from captioning.experiment.narrowing import everything
from captioning.experiment.params import SECTIONS
from captioning.experiment.plan import Plan, Stage
from captioning.store.digests import files_under
from captioning.store.layout import JOIN, TIMES
from captioning.workspace.stage_kinds import outputs

GROW_ON_DISK = ("parse", "regions", "embed", "prototypes", "decode")


@dataclass(frozen=True)
class StageEstimate:
    kind: str
    seconds: float
    memory: float  # as in the rehearsal
    gpu_memory: float
    disk: float


def stand_ins(plan: Plan) -> dict[str, str]:
    """For each split, the one that is rehearsed: the first of its kind that has the same rows."""
    first: dict[object, str] = {}
    rows, found = everything(plan), {}
    for name, split in plan.params["splits"].items():
        if own := frozenset(row for place, row in rows if place == name):
            found[name] = first.setdefault((split["kind"], own), name)
    return found


def _rehearsed(stage: Stage, splits: dict[str, str]) -> str:
    """The name of the stage that stood in for it."""
    if not stage.arguments or "features" in stage.arguments:
        return stage.name
    condition, *rest = stage.arguments.values()
    split, *variant = (part for part in condition.split(JOIN) if not part.isdecimal())
    return f"{stage.kind}@{'-'.join([JOIN.join([splits[split], *variant]), *rest])}"


def _rounds(stage: Stage) -> int:
    """Its epochs, or its steps. For a stage that trains nothing, 1."""
    section = "train" if stage.kind == "prior" else stage.kind
    if section not in stage.settings:
        return 1
    config = load_settings(SECTIONS[section], stage.settings[section], section)
    return int(getattr(config, "epochs", getattr(config, "steps", 1)))


def estimate(real: Plan, brief: Plan, growth: float) -> list[StageEstimate]:
    """All that a stage did after its imports is taken to grow with the images and the epochs."""
    splits, found = stand_ins(real), []
    for stage in real.stages.values():
        tried = brief.stages[_rehearsed(stage, splits)]
        record = read_json(TIMES / f"{tried.name}.json")
        longer = 1 if stage.kind in ("prepare", "detector", "report") else growth
        if "epoch_seconds" in record:  # which is free of the time to load and to warm up
            seconds = record["seconds"] + record["epoch_seconds"] * longer * _rounds(stage)
        else:
            more = longer * _rounds(stage) / _rounds(tried) - 1
            seconds = record["seconds"] + record["work_seconds"] * more
        written = sum(file.stat().st_size for out in outputs(tried) for file in files_under(out))
        disk = written * (growth if stage.kind in GROW_ON_DISK else 1)
        found.append(
            StageEstimate(stage.kind, seconds, record["memory"], record["gpu_memory"], disk)
        )
    return found


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s"


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def table(estimates: Sequence[StageEstimate]) -> str:
    """A line for each kind of stage."""
    kinds = defaultdict(list)
    for each in estimates:
        kinds[each.kind].append(each)
    lines = [["", "Stages", "Time", "Memory", "GPU memory", "Disk"]]
    for name, parts in (*kinds.items(), ("In all", estimates)):
        memory, on_gpu = max(p.memory for p in parts), max(p.gpu_memory for p in parts)
        sizes = map(_size, (memory, on_gpu, sum(p.disk for p in parts)))
        lines.append([name, str(len(parts)), duration(sum(p.seconds for p in parts)), *sizes])
    return "\n".join(
        f"{name:14}" + "".join(f"{cell:>12}" for cell in rest) for name, *rest in lines
    )
