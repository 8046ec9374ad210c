"""Runs a stage on one split, for one model or for all, if the plan has work for it.

DVC's matrix has a cell for every split and model. An idle cell gets empty outputs, without the
seconds that torch takes to import.
"""

import json
import runpy
import sys

from captioning.artifacts import mark_unused, write_json
from captioning.data.chosen import write_prototypes
from captioning.exits import plain_errors
from captioning.layout import TIMES, SplitFiles


def leave_empty(stage: str, split: str, model: str) -> None:
    files = SplitFiles(split)
    if stage == "prototypes":
        write_prototypes(files.prototypes(model), None, {})
    elif stage == "train":
        write_json(files.checkpoint(model), "This model is not trained on this split.")
        write_json(files.curves(model) / "metrics.json", {})
        write_json(files.curves(model) / "plots/unused.json", [])
    elif stage == "self_critical":
        mark_unused(files.checkpoint(model, self_critical=True).parent)
    elif stage == "decode":
        mark_unused(files.captions(model, "").parent)
    else:
        mark_unused(files.folder / stage)
    (TIMES / f"{stage}@{split}{'-' * bool(model)}{model}.json").unlink(missing_ok=True)


if __name__ == "__main__":
    stage, split, model = sys.argv.pop(1), sys.argv[1], "".join(sys.argv[2:])
    with plain_errors():
        if json.loads(SplitFiles(split).fingerprint(model, stage).read_bytes()) is None:
            leave_empty(stage, split, model)
            sys.exit()
    runpy.run_module(f"stages.{stage}", run_name="__main__", alter_sys=True)
