"""A split's reruns, a stage at a time.

DVC fixes its stages before any has run, and a cell of its matrix costs seconds even when idle. So
one stage of DVC's does them all, and keeps each one's work for as long as its inputs hold.
"""

import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from captioning.base.files import digest, file_digest, write_json
from captioning.base.textfiles import read_json
from captioning.batches.chosen import write_prototypes
from captioning.batches.corpus import Corpus
from captioning.batches.vocabulary import Vocabulary, VocabularyConfig
from captioning.benchmark.split import Split
from captioning.store.artifacts import mark_unused
from captioning.store.layout import DATASET, PARSES, SETTINGS, SplitFiles


def draw_training(split: Split, seen: bool, share: float) -> Split:
    """The test images stay. A smaller share is a part of each larger one."""
    rng, train, val = np.random.default_rng(0), split.train, split.val
    if seen:  # the held-out images of the training pool are the split's validation images
        train, val = np.split(rng.permutation(np.union1d(train, val)), [len(train)])
    train = rng.permutation(train)[: max(2, round(len(train) * share))]
    return Split(np.sort(train), np.sort(val), split.test, split.made_by)


def _inputs(stage: str, files: SplitFiles, model: str) -> list[Path]:
    shared = [DATASET / "images.parquet", files.regions, PARSES, files.split, files.vocabulary]
    retrieval = [files.embed, files.vse, files.entities]
    trained = [files.prototypes(model), files.checkpoint(model)]
    helpers = [files.planner, files.prior, files.evidence, files.nouns]
    return shared + {
        "evidence": [files.embed],
        "prototypes": retrieval,
        "train": trained[:1],
        "self_critical": trained,
        "decode": [*retrieval, *trained, files.checkpoint(model, True), *helpers],
    }.get(stage, [])


def _output(stage: str, files: SplitFiles, model: str) -> Path:
    return {
        "prototypes": files.prototypes(model),
        "train": files.checkpoint(model),
        "self_critical": files.checkpoint(model, True),
        "decode": files.captions(model, "").parent,
    }.get(stage, files.folder / stage)


@cache
def _digest(path: Path, *stamp: int) -> str:
    return file_digest(path)


def _contents(path: Path) -> list[str]:
    found = [p for p in (path, *sorted(path.rglob("*"))) if p.is_file() and p.name[0] != "."]
    return [_digest(p.absolute(), p.stat().st_ino, p.stat().st_mtime_ns) for p in found]


def store_reruns(split: str, vocabulary: VocabularyConfig, run: Callable[..., None]) -> None:
    """`run(stage, *cell)` runs a stage script. A rerun that is no longer asked for keeps its files."""
    base, planned = SplitFiles(split), read_json(SETTINGS / f"variants/{split}.json")
    mark_unused(base.variants)
    corpus = Corpus.read(PARSES / "words.parquet") if planned else None
    for name, plan in planned.items():
        assert corpus
        files, own = SplitFiles(name), draw_training(Split.read(base.split), **plan["training"])
        own.write(files.split)
        words = corpus.spelled(corpus.captions_of(own.train).values)
        Vocabulary.build(words, vocabulary).write(files.vocabulary)
        for stage, model, settings in plan["stages"]:
            out, note = (
                _output(stage, files, model),
                files.folder / "done" / f"{stage}-{model}.json",
            )
            if settings is None:
                write_prototypes(out, None, {})
                continue
            key = digest([settings, *map(_contents, _inputs(stage, files, model))])
            if note.exists() and read_json(note) == [key, _contents(out)]:
                continue
            if out.is_dir():
                shutil.rmtree(out)
            print(f"{stage}@{name}{'-' * bool(model)}{model}", flush=True)
            run(stage, name, *[model] * bool(model))
            write_json(note, [key, _contents(out)])
