"""Writes a preference study of two systems, using a workspace's pictures."""

from pathlib import Path

from captioning.base.errors import require, suggestion
from captioning.base.names import image_id
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_yaml
from captioning.datasets.caption_files import CaptionedImage
from captioning.datasets.dataset import read_captions, read_images
from captioning.datasets.location import PrepareConfig
from captioning.evaluation.files import DEFAULTS, FileOptions, read_results_for
from captioning.experiment.plan import Plan
from captioning.store.layout import DATASET, PARAMS
from captioning.study.design import Study, design
from captioning.study.forms import thumbnails, write_batch, write_page

# The workspace's own captions need no cleaning and no checks.
STORED = FileOptions(raw=True, trust_ids=True, keep_cut=True)


def _results_file(name: str, workspace: Path, plan: Plan, split: str | None) -> Path:
    """The results file for `name`, which is a path or the name of a system in the workspace."""
    if Path(name).is_file() or Path(name).suffix:
        return Path(name)
    splits = plan.params["splits"]
    split = split or ("standard" if "standard" in splits else next(iter(splits)))
    require(split in splits, f"the workspace has no split {split}{suggestion(split, splits)}")
    systems = {name: row.captions(row.first) for name, row in plan.rows(split).items()}
    require(
        name in systems, f"{name} is no file, and no system on {split}{suggestion(name, systems)}"
    )
    return workspace / systems[name]


def export_study(
    names: tuple[str, str],
    workspace: Path,
    split: str | None,
    count: int,
    seed: int,
    address: str | None,
    out: Path,
    options: FileOptions = DEFAULTS,
) -> Study:
    require(count > 0, "--count must be at least 1")
    require(not address or address.startswith("https://"), "--image-url must begin with https://")
    require(
        not out.exists() or (out.is_dir() and not any(out.iterdir())),
        f"{out} exists and is not an empty folder. "
        "It may hold the key of an earlier study, whose votes cannot be tallied without that key",
    )
    require((workspace / PARAMS).is_file(), f"{workspace} is not a workspace: give --workspace")
    plan = Plan(read_yaml(workspace / PARAMS))
    config = load_settings(PrepareConfig, plan.params["prepare"], "prepare")
    require(config.pictures, "the workspace has imported features, and no pictures to show")
    images, captions = read_images(workspace / DATASET), read_captions(workspace / DATASET)
    ids = [image_id(name, str(DATASET)) for name in images.ids]
    entries = [
        CaptionedImage(name, images.files[row], captions.of(row)) for row, name in enumerate(ids)
    ]
    results = []
    for name in names:
        file = _results_file(name, workspace, plan, split)
        by_row = read_results_for(file, entries, options if file == Path(name) else STORED).captions
        require(by_row, f"{file} has none of the workspace's images")
        results.append({ids[row]: said for row, said in by_row.items()})
    references = {entry.id: entry.captions for entry in entries}
    study = design(names, results, references, count, seed)
    paths = dict(zip(ids, images.paths(workspace / config.root(DATASET)), strict=True))
    pictures = thumbnails(study, paths)
    study.write(out)
    write_page(study, pictures, out / "page.html")
    if address:
        write_batch(study, pictures, address, out / "mturk")
    return study
