"""The scores of every row on one split of a workspace."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from zlib import crc32

from captioning.base.errors import require
from captioning.base.names import image_id
from captioning.batches.chosen import read_prototypes
from captioning.batches.vocabulary import Vocabulary
from captioning.benchmark.concepts import Pair
from captioning.benchmark.split import Split
from captioning.benchmark.splitting import SplitConfig
from captioning.datasets.dataset import read_captions, read_images
from captioning.datasets.location import PrepareConfig
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.controls import PIPELINE_SAMPLE
from captioning.evaluation.coverage import require_all
from captioning.evaluation.files import ByImage, read_results
from captioning.evaluation.scale import blind_captions, score_people
from captioning.evaluation.scores import BASELINE, on_sample_of, write_scores
from captioning.evaluation.scoring import Analyses, Scorer
from captioning.experiment.matrix import Matrix
from captioning.experiment.openness import Part, declarations, openness
from captioning.experiment.outside import outside_on
from captioning.experiment.rows import Row, rows_on
from captioning.experiment.split_nouns import read_nouns
from captioning.language.parsers import ParseConfig
from captioning.language.word_lists import ATTRIBUTES, word_lists
from captioning.store.layout import DATASET, PARSES, SplitFiles
from captioning.systems.config import DecodeConfig


def _runs(rows: Mapping[str, Row]) -> Iterator[tuple[str, Path, Path]]:
    """Each seed of each row: its name in the scores, and the files of its captions and prototypes."""
    for name, row in rows.items():
        for run in row.runs:
            overrides = run.matrix.on(run.split)[row.system][1].prototypes
            yield (
                f"{name}@{run.matrix.seed}" if run.further_seed else name,
                row.captions(run),
                SplitFiles(run.split).system_prototypes(row.model, row.system, overrides),
            )


def _header(role: str, parts: list[Part], captions: Path | None = None) -> dict[str, Any]:
    nothing = dict.fromkeys(("system", "model", "variant"))
    path = captions and captions.as_posix()
    return {"role": role, **nothing, "seeds": [], **openness(parts), "captions": path}


def split_scorer(matrix: Matrix, split: str) -> Scorer:
    """Of the split's test images, and of those that show false alarms."""
    part = matrix.shared(DecodeConfig, "decode").part
    captions, images = read_captions(DATASET), read_images(DATASET)
    scored = Split.read(SplitFiles(split).split).part(part).tolist()
    names = {i: image_id(images.ids[i], str(DATASET)) for i in (*scored, *read_nouns(split, part))}
    settings = matrix.shared(dict[str, SplitConfig], "splits")[split]
    config, prepare = (
        matrix.shared(EvaluateConfig, "evaluate"),
        matrix.shared(PrepareConfig, "prepare"),
    )
    for metric in config.needing("pictures"):
        require(
            prepare.pictures, f"evaluate.metrics has {metric}, but this data set has no pictures"
        )
    root = prepare.root(DATASET)
    return Scorer(
        {name: captions.of(image) for image, name in names.items()},
        settings.held_out(),
        config,
        matrix.shared(ParseConfig, "parse"),
        seed=crc32(split.encode()),  # so that groups can be averaged as independent
        scored=[names[image] for image in scored],
        control_sample=PIPELINE_SAMPLE,
        corpus=captions.texts,
        concepts=settings.concept_sets(),
        files={name: images.files[image] for image, name in names.items()},
        pictures={name: root / images.files[image] for image, name in names.items()},
    )


def store_scores(matrix: Matrix, split: str) -> None:
    files, scorer = SplitFiles(split), split_scorer(matrix, split)
    parts, captions = Split.read(files.split), read_captions(DATASET)
    row_of = {
        image_id(name, str(DATASET)): row for row, name in enumerate(read_images(DATASET).ids)
    }
    rows, external = rows_on(matrix.params, split), outside_on(matrix.params, split)
    headers = {name: row.header() for name, row in rows.items()}
    systems: dict[str, ByImage] = {}
    prototypes = {}
    for name, results, path in _runs(rows):
        systems[name] = read_results(results)
        if (chosen := read_prototypes(path)) is not None:
            prototypes[name] = {
                key: [captions.texts[row] for row in chosen[row_of[key]] if row >= 0]
                for key in scorer.scored or ()
            }
    samples: dict[str, ByImage] = {}
    for name, entry in external.items():
        path = files.outside / f"{name}.json"
        (samples if entry.sample else systems)[name] = read_results(path)
        # A pretrained captioner has read captions. Of a results file we know what is declared.
        declared = declarations(matrix.params).get(name, "open" if entry.model else None)
        made = Part(
            f"the system that made {entry.results}" if entry.results else f"{entry.model}", declared
        )
        headers[name] = _header("outside", [made], path)
    for name in [name for name, said in samples.items() if said.keys() == scorer.references.keys()]:
        systems[name] = samples.pop(name)
    for name, said in systems.items():
        require_all(name, said, scorer.references, f"the split {split}")
    # A system of the user's that has one of these names keeps it.
    scale = {"blind", "people"} - {*rows, *external} if rows and scorer.targets else set()
    if "blind" in scale:
        blind = blind_captions([captions.of(image) for image in parts.train], scorer.config.top)
        systems["blind"] = dict.fromkeys(scorer.references, blind)
        headers["blind"] = _header("scale", [])
    known = set(Vocabulary.read(files.vocabulary).words)
    lists = word_lists(PARSES, captions.rows_of(parts.train), known)
    analyses = Analyses(prototypes, {name: lists[name] for name in ATTRIBUTES})
    rules = {name: entry.matching for name, entry in external.items() if entry.matching}

    scores = scorer(systems, analyses, rules) if systems else {}
    if "people" in scale and (people := score_people(scorer, scorer.references)).estimates:
        scores["people"], headers["people"] = people, _header("scale", [])
    baseline = BASELINE if BASELINE in rows else next(iter(rows), None)
    for name, said in samples.items():  # each beside the baseline on the same images
        pair = {name: said}
        if baseline:
            pair[on_sample_of(name)] = {image: systems[baseline][image] for image in said}
        scores |= scorer(pair, replace(analyses, prototypes={}), rules)
        headers[name]["sample"] = True
    made_by = {
        "part": matrix.shared(DecodeConfig, "decode").part,
        "top": scorer.config.top,
        "categories": {t.name: t.category for t in scorer.targets if isinstance(t, Pair)},
        "rows": headers,
    }
    write_scores(files.scores, scores, made_by)
