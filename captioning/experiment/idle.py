"""Cells of the matrix that have no work. DVC cannot leave one out, so it gets empty outputs."""

import json

from safetensors.numpy import save

from captioning.base.files import atomic, write_json
from captioning.batches.chosen import write_prototypes
from captioning.store.artifacts import make_header, mark_unused
from captioning.store.layout import TIMES, SplitFiles


def is_idle(stage: str, split: str, model: str = "") -> bool:
    return json.loads(SplitFiles(split).fingerprint(model, stage).read_bytes()) is None


def leave_empty(stage: str, split: str, model: str = "") -> None:
    files = SplitFiles(split)
    if stage == "prototypes":
        write_prototypes(files.prototypes(model), None, {})
    elif stage == "train":
        with atomic(files.checkpoint(model)) as scratch:
            scratch.write_bytes(save({}, make_header("unused", {})))
        write_json(files.curves(model) / "metrics.json", {})
        write_json(files.curves(model) / "plots/unused.json", [])
    elif stage == "self_critical":
        mark_unused(files.checkpoint(model, self_critical=True).parent)
    elif stage == "decode":
        mark_unused(files.captions(model, "").parent)
    else:
        mark_unused(files.folder / stage)
    (TIMES / f"{stage}@{split}{'-' * bool(model)}{model}.json").unlink(missing_ok=True)
