"""Whether a rerun's work still holds, by the notes that `split_reruns` leaves. Nothing is run."""

import numpy as np

from captioning.base.files import digest
from captioning.base.textfiles import read_json
from captioning.benchmark.split import Split
from captioning.experiment.split_reruns import _contents, _inputs, _output, draw_training
from captioning.store.layout import RERUN, SETTINGS, SplitFiles


def rerun_holds(name: str, model: str, decoded: bool) -> bool:
    """Is the model of that rerun trained as planned, and if asked `decoded` too?"""
    split, files = name.partition(RERUN)[0], SplitFiles(name)
    plan = read_json(SETTINGS / f"variants/{split}.json")[name]
    drawn = draw_training(Split.read(SplitFiles(split).split), **plan["training"])
    if not files.split.exists() or not np.array_equal(Split.read(files.split).train, drawn.train):
        return False
    for stage, owner, settings in plan["stages"]:
        note = files.folder / "done" / f"{stage}-{owner}.json"
        # A helper that has never run is there for another row.
        its_own = owner == model or (not owner and note.exists())
        if not settings or not its_own or (stage == "decode" and not decoded):
            continue
        key = digest([settings, *map(_contents, _inputs(stage, files, owner))])
        if not note.exists() or read_json(note) != [key, _contents(_output(stage, files, owner))]:
            return False
    return True
