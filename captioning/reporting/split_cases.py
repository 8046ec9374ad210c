"""Read each split's captions, references, prototypes and picture paths from a workspace."""

from pathlib import Path

from captioning.base.names import image_id
from captioning.batches.chosen import read_prototypes
from captioning.datasets.dataset import read_captions, read_images
from captioning.datasets.location import PrepareConfig
from captioning.evaluation.files import read_results
from captioning.experiment.scoring import split_scorer
from captioning.reporting.cases import Cases, SystemCaptions, gather_cases
from captioning.reporting.contest import Contest
from captioning.reporting.run import SplitRun
from captioning.reporting.wording import TITLES
from captioning.store.layout import DATASET


def _order(contest: Contest, split: SplitRun) -> list[str]:
    """The baseline, its best rival, and the other rows that have captions."""
    run = contest.run
    rivals = Contest(run, split.kind, contest.metric).ranked()
    rivals = rivals or Contest(run, split.kind, "CIDEr").ranked()
    keys = [run.baseline(split.kind).key, *(row.key for row in rivals[:1]), *run.rows[split.kind]]
    return [key for key in dict.fromkeys(keys) if split.rows[key].get("captions")]


def read_cases(contest: Contest) -> dict[str, Cases]:
    """The cases of each split by name, starting with the splits that the summary is about."""
    run, images, captions = contest.run, read_images(DATASET), read_captions(DATASET)
    ids = [image_id(name, str(DATASET)) for name in images.ids]
    place = {name: row for row, name in enumerate(ids)}
    prepare = run.matrix.shared(PrepareConfig, "prepare")
    paths = dict(zip(ids, images.paths(prepare.root(DATASET)), strict=True))

    def said(split: SplitRun, key: str) -> SystemCaptions:
        results = read_results(Path(split.rows[key]["captions"]))
        planned, prototypes = run.plan.rows(split.name).get(key), {}
        path = planned.prototypes(planned.first) if planned else None
        if path and (chosen := read_prototypes(path)) is not None:
            for image in results:
                rows = [row for row in chosen[place[image]] if row >= 0]
                prototypes[image] = [(ids[captions.images[r]], captions.texts[r]) for r in rows]
        ranked = {image: texts[: run.top] for image, texts in results.items()}
        row = run.rows[split.kind][key]
        rule = split.scores[key].details.get("matching") if row.role == "outside" else None
        return SystemCaptions(row.name, ranked, prototypes, row.competes, rule, row.seeds)

    found = {}
    for split in sorted(run.splits, key=lambda split: split.kind != contest.kind):
        systems = {key: said(split, key) for key in _order(contest, split)}
        scoring = run.plan.stages[f"evaluate@{split.name}"].settings
        found[split.name] = gather_cases(
            TITLES[split.kind] + (f": {split.name}" if split.name != split.kind else ""),
            split_scorer(split.name, {**run.params, **scoring}),
            systems,
            paths if prepare.pictures else {},
        )
    return found
