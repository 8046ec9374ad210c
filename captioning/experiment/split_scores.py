"""The scores of every row on one split of a workspace."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from zlib import crc32

from captioning.batches.chosen import read_prototypes
from captioning.batches.vocabulary import Vocabulary
from captioning.benchmark.concepts import Pair
from captioning.benchmark.split import Split
from captioning.benchmark.splitting import SplitConfig
from captioning.datasets.dataset import read_captions, read_images
from captioning.evaluation.files import ByImage, image_id, read_results
from captioning.evaluation.scale import blind_captions, score_people
from captioning.evaluation.scores import Scores, write_scores
from captioning.evaluation.scoring import Analyses, EvaluateConfig, score_systems
from captioning.experiment.matrix import Matrix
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


def _header(role: str, because: list[str], captions: Path | None = None) -> dict[str, Any]:
    nothing = dict.fromkeys(("system", "model", "variant"))
    marks = {"open": bool(because), "open_because": because}
    return {
        "role": role,
        **nothing,
        "seeds": [],
        **marks,
        "captions": captions and captions.as_posix(),
    }


def store_scores(matrix: Matrix, split: str) -> None:
    files, part = SplitFiles(split), matrix.shared(DecodeConfig, "decode").part
    parts, captions, ids = Split.read(files.split), read_captions(DATASET), read_images(DATASET).ids
    scored, others = (
        {image_id(ids[image], str(DATASET)): image for image in images}
        for images in (parts.part(part), read_nouns(split, part))
    )
    references = {name: captions.of(image) for name, image in (scored | others).items()}
    settings = matrix.shared(dict[str, SplitConfig], "splits")[split]
    config, parse = matrix.shared(EvaluateConfig, "evaluate"), matrix.shared(ParseConfig, "parse")
    rows, outside, targets = (
        rows_on(matrix.params, split),
        outside_on(matrix.params, split),
        settings.held_out(),
    )
    headers = {name: row.header() for name, row in rows.items()}
    systems: dict[str, ByImage] = {}
    prototypes = {}
    for name, said, path in _runs(rows):
        systems[name] = read_results(said)
        if (chosen := read_prototypes(path)) is not None:
            prototypes[name] = {
                key: [captions.texts[row] for row in chosen[image] if row >= 0]
                for key, image in scored.items()
            }
    # A system of the user's that has one of these names keeps it.
    scale = {"blind", "people"} - {*rows, *outside} if rows and targets else set()
    if "blind" in scale:
        blind = blind_captions([captions.of(image) for image in parts.train], config.top)
        systems["blind"], headers["blind"] = dict.fromkeys(references, blind), _header("scale", [])
    known = set(Vocabulary.read(files.vocabulary).words)
    lists = word_lists(PARSES, captions.rows_of(parts.train), known)
    analyses = Analyses(prototypes, {name: lists[name] for name in ATTRIBUTES})
    # Each split draws its own resamples, so that groups can be averaged as independent.
    seed = crc32(split.encode())

    def score(given: Mapping[str, ByImage], config: EvaluateConfig) -> dict[str, Scores]:
        return score_systems(given, references, targets, config, parse, seed, analyses, scored)

    scores = score(systems, config) if systems else {}
    if "people" in scale:
        people = score_people(references, targets, config, parse, seed, scored)
        if people.estimates:
            scores["people"], headers["people"] = people, _header("scale", [])
    for name, entry in outside.items():  # each alone, since it may have only some of the images
        path = files.outside / f"{name}.json"
        own = replace(config, matching=entry.matching) if entry.matching else config
        scores |= score({name: read_results(path)}, own)
        headers[name] = _header(
            "outside", [f"made elsewhere: {entry.model or entry.results}"], path
        )
    categories = {target.name: target.category for target in targets if isinstance(target, Pair)}
    made_by = {"part": part, "top": config.top, "categories": categories, "rows": headers}
    write_scores(files.scores, scores, made_by)
