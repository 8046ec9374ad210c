"""Score every row on one split."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from captioning.batches.chosen import read_prototypes
from captioning.batches.vocabulary import Vocabulary
from captioning.benchmark.concepts import Concept
from captioning.benchmark.split import Split
from captioning.datasets.dataset import Captions, read_captions
from captioning.datasets.oddities import check_metrics
from captioning.evaluation.coverage import require_all
from captioning.evaluation.files import ByImage, FileOptions, read_results, read_unmatched
from captioning.evaluation.registry import needs_of
from captioning.evaluation.scale import blind_captions, score_people
from captioning.evaluation.scores import BASELINE, on_sample_of, write_scores
from captioning.evaluation.scoring import Analyses, Scorer
from captioning.experiment.rows import header
from captioning.experiment.scoring import image_rows, split_scorer
from captioning.language.word_lists import ATTRIBUTES, word_lists
from captioning.store.layout import DATASET, PARSES
from stages.common import Context, run


def _prototypes(path: Path, scorer: Scorer, captions: Captions) -> ByImage:
    chosen, row_of = read_prototypes(path), image_rows()
    return {
        key: [captions.texts[row] for row in chosen[row_of[key]] if row >= 0]
        for key in scorer.scored or ()
    }


def main(stage: Context, name: str) -> None:
    split, captions = Split.read(stage.files.split), read_captions(DATASET)
    scorer = split_scorer(name, stage.settings)
    trained, external = stage.settings["rows"]["trained"], stage.settings["rows"]["external"]
    headers = {key: row["header"] for key, row in (trained | external).items()}
    runs = {key: files for row in trained.values() for key, files in row["runs"].items()}
    systems = {key: read_results(Path(files["captions"])) for key, files in runs.items()}
    samples: dict[str, ByImage] = {}
    # The `external` stage has stored the very text to score.
    as_stored = FileOptions(raw=True, keep_cut=True)
    row_of = {key: row for row in external.values() for key in row["runs"]}
    given = read_unmatched({key: Path(row["runs"][key]) for key, row in row_of.items()}, as_stored)
    for key, row in row_of.items():
        said = given.systems[key]
        is_sample = row["sampled"] and said.keys() != scorer.references.keys()
        (samples if is_sample else systems)[key] = said
    check = partial(
        check_metrics, metrics=needs_of(scorer.config.metrics), setting="evaluate.metrics"
    )
    check(f"the split {name}", scorer.references.values(), references=True)
    for key, said in given.systems.items():
        check(f"outside.{key}", said.values(), references=False)
    for key, said in systems.items():
        require_all(key, said, scorer.references, f"the split {name}")

    # A system of the user's that has one of these names keeps it.
    scale = {"blind", "people"} - headers.keys() if trained and scorer.targets else set()
    if "blind" in scale:
        blind = blind_captions([captions.of(image) for image in split.train], scorer.config.top)
        systems["blind"] = dict.fromkeys(scorer.references, blind)
        headers["blind"] = header("scale", [])
    known = set(Vocabulary.read(stage.files.vocabulary).words)
    lists = word_lists(PARSES, captions.rows_of(split.train), known)
    prototypes = {
        key: _prototypes(Path(files["prototypes"]), scorer, captions)
        for key, files in runs.items()
        if files["prototypes"]
    }
    analyses = Analyses(prototypes, {kind: lists[kind] for kind in ATTRIBUTES})
    rules = {key: row["matching"] for key, row in row_of.items() if row["matching"]}

    scores = scorer(systems, analyses, rules) if systems else {}
    if "people" in scale and (people := score_people(scorer, scorer.references)).estimates:
        scores["people"], headers["people"] = people, header("scale", [])
    baseline = BASELINE if BASELINE in trained else next(iter(trained), None)
    for key, said in samples.items():  # each beside the baseline on the same images
        pair = {key: said}
        if baseline:
            pair[on_sample_of(key)] = {image: systems[baseline][image] for image in said}
        scores |= scorer(pair, replace(analyses, prototypes={}), rules)
        headers[key]["sample"] = True
    for key, details in given.details.items():
        scores[key] = replace(scores[key], details=scores[key].details | details)
    made_by = {
        "part": stage.settings["part"],
        "top": scorer.config.top,
        "categories": {t.name: t.category for t in scorer.targets if not isinstance(t, Concept)},
        "rows": headers,
    }
    write_scores(stage.files.scores, scores, made_by)


if __name__ == "__main__":
    run("evaluate", main)
