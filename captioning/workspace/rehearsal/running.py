"""The stages of `dvc.yaml`, in its order, in the scratch folder. DVC has no part in it."""

import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from tqdm import tqdm

from captioning.base.errors import CaptioningError
from captioning.batches.vocabulary import Vocabulary, VocabularyConfig
from captioning.benchmark.split import Split
from captioning.experiment.idle import is_idle, leave_empty
from captioning.experiment.matrix import Matrix
from captioning.experiment.split_nouns import read_nouns
from captioning.experiment.split_reruns import store_reruns
from captioning.experiment.variants import params_for
from captioning.store.layout import ARTIFACTS, REPORTS, RERUN, RESUME, SplitFiles
from captioning.training.config import TrainConfig
from captioning.workspace.rehearsal.meters import LOG, Measured, apart, run_script
from captioning.workspace.rehearsal.sample import STEPS, Sizes

TRAININGS = ("train", "self_critical", "prior")


@dataclass(frozen=True)
class Cell:
    """One stage as it was rehearsed."""

    stage: str
    split: str  # or a rerun; empty for a stage of the whole data set
    model: str
    measured: Measured
    written: int  # bytes
    sizes: Sizes | None


def _bytes() -> int:
    files = (path for top in (ARTIFACTS, REPORTS) for path in top.rglob("*") if path.is_file())
    return sum(path.stat().st_size for path in files)


@contextmanager
def _few_steps(params: Any, split: str, model: str) -> Iterator[None]:
    """The split has only that many training images, for as long as this lasts."""
    matrix = Matrix(params_for(params, split) if RERUN in split else params)
    config = (
        matrix.setting(TrainConfig, "train", model)
        if model
        else matrix.shared(TrainConfig, "train")
    )
    path = SplitFiles(split).split
    whole = Split.read(path)
    steps = min(STEPS, max(len(whole.train) // config.images_per_batch, 1))
    replace(whole, train=whole.train[: steps * config.images_per_batch]).write(path)
    yield
    whole.write(path)


def run_cell(stage: str, split: str = "", model: str = "") -> Cell:
    cell, before = [part for part in (split, model) if part], _bytes()
    try:
        measured = apart(run_script, f"stages.{stage}", cell)
    except (Exception, SystemExit) as error:
        plain = isinstance(error, SystemExit | CaptioningError)
        why = str(error) if plain else "".join(traceback.format_exception(error.__cause__ or error))
        said = "\n".join(LOG.read_text(errors="replace").splitlines()[-10:])
        name = f"{stage}{'@' * bool(cell)}{'-'.join(cell)}"
        raise CaptioningError(
            f"the rehearsal failed in {name}: {why.removeprefix('error: ')}"
            + f"\nThe stage's last lines:\n{said}" * bool(said)
        ) from None
    for line in LOG.read_text(errors="replace").splitlines() if stage == "prepare" else ():
        if "warning: " in line:  # of the real data. Later ones are of the sample
            tqdm.write(line[line.index("warning: ") :])
    shutil.rmtree(RESUME, ignore_errors=True)
    sizes, files = None, SplitFiles(split)
    if split:
        parts = Split.read(files.split)
        nouns = len(read_nouns(split, "test")) if files.nouns.exists() else 0
        sizes = Sizes(len(parts.train), len(parts.val), len(parts.test), nouns)
    return Cell(stage, split, model, measured, max(_bytes() - before, 0), sizes)


def run_stages(stages: dict[str, Any], params: Any, words: list[str]) -> list[Cell]:
    """`words` is the real run's vocabulary, whose size is much of a model's cost."""
    cells: list[Cell] = []
    axes = {"split": params["splits"], "model": params["models"]}
    planned = [
        (name, cell)
        for name, stage in stages.items()
        for cell in product(*(axes[axis] for axis in stage.get("matrix", ())))
    ]
    progress = tqdm(planned, "rehearsal", unit="stage", leave=False, mininterval=2)

    def run(stage: str, split: str = "", model: str = "") -> None:
        progress.set_postfix_str(f"{stage} {split} {model}".strip(), refresh=False)
        if split and (path := SplitFiles(split).vocabulary).exists():
            Vocabulary(words).write(path)
        with _few_steps(params, split, model) if stage in TRAININGS else nullcontext():
            cells.append(run_cell(stage, split, model))

    for name, cell in progress:
        if "unless_idle" in stages[name]["cmd"] and is_idle(name, *cell):
            leave_empty(name, *cell)
        elif name == "variants":
            config = Matrix(params).shared(VocabularyConfig, "vocabulary")
            with redirect_stdout(None):  # it would name each stage, across the progress bar
                store_reruns(cell[0], config, run)
        else:
            run(name, *cell)
    return cells
