"""From a workspace's artifacts to one folder that captions new pictures."""

import logging
import os
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

from captioning.artifacts import read_header
from captioning.data.dataset import read_images
from captioning.data.features import RegionStore
from captioning.data.location import PrepareConfig
from captioning.data.names import bare, image_id
from captioning.decoding.systems import DecodeConfig
from captioning.errors import CaptioningError, require
from captioning.evaluation.files import read_results
from captioning.exported import manifest as names
from captioning.exported.backends import save_embedder, save_extractor
from captioning.exported.index import write_index
from captioning.exported.manifest import Manifest, Ranking
from captioning.exported.system import load
from captioning.layout import DATASET, EMBED, PARAMS, REGIONS, SplitFiles
from captioning.params import check_params
from captioning.plan import Plan
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.settings import load_settings, suggestion
from captioning.textfiles import read_yaml
from captioning.vision.embedders import EmbedConfig
from captioning.vision.regions import RegionsConfig

log = logging.getLogger(__name__)

RANKED_BEAM = 100  # RAC, section 5.2
CHECKED = 4  # pictures


def _choose_split(plan: Plan, system: str, split: str | None) -> str:
    splits = plan.params["splits"]
    systems = [name for model in plan.models.values() for name in model.systems]
    require(system in systems, f"there is no system {system}{suggestion(system, systems)}")
    running: list[str] = [name for name in splits if system in plan.on(name)]
    require(running, f"{system} runs on none of the splits")
    if split is None:
        standard = [name for name in running if splits[name]["kind"] == "standard"]
        require(
            standard or len(running) == 1,
            f"{system} runs on {', '.join(running)}: choose one with --split",
        )
        return (standard or running)[0]
    require(split in running, f"{system} does not run on {split}{suggestion(split, running)}")
    return split


def _ranking(plan: Plan, split: str, name: str) -> Ranking | None:
    """The system's own re-ranker; else, for `--rerank`, a sibling's, or the workspace's VSE."""
    model, system = plan.on(split)[name]
    for other in (system, *plan.systems(split, model).values()):
        if other.rerank:
            return Ranking(other.rerank, other.beam, other is system)
    if (SplitFiles(split).vse / "model.safetensors").exists():
        return Ranking("vse", RANKED_BEAM, False)
    return None


def _as_made[T](kind: type[T], made_by: dict[str, Any], *shared: str) -> T:
    """The settings that made an artifact, whatever params.yaml says now."""
    backend = made_by["backend"]
    own = {k: v for k, v in made_by.items() if k not in ("backend", "first", "total", *shared)}
    values = {"backend": backend, backend: own, **{key: made_by[key] for key in shared}}
    return load_settings(kind, values, "", "the artifacts")


def _write(plan: Plan, split: str, name: str, out: Path) -> None:
    files, (model, system) = SplitFiles(split), plan.on(split)[name]
    regions = _as_made(RegionsConfig, RegionStore(REGIONS).made_by, "geometry")
    require(
        regions.backend != "imported",
        f"{name} was trained on imported features, and nothing here can make them for a new picture",
    )
    regions = replace(regions, batch_size=plan.params["regions"].get("batch_size", 16))
    out.mkdir(parents=True)
    shutil.copyfile(files.checkpoint(model, system.self_critical), out / names.MODEL)
    shutil.copyfile(files.vocabulary, out / names.VOCABULARY)
    if system.plan:
        shutil.copyfile(files.planner, out / names.PLANNER)
    if system.prior_weight:
        shutil.copyfile(files.prior, out / names.PRIOR)
    ranking, prototypes, entities = _ranking(plan, split, name), None, 0
    if plan.models[model].kind.needs_prototypes:
        chosen = files.system_prototypes(model, name, system.prototypes)
        made_by = read_header(chosen, "prototypes")
        prototypes = load_settings(PrototypesConfig, made_by, "", str(chosen))
        if prototypes.retriever != "random":
            entities = read_header(files.entities / "entities.parquet", "entities")["top"]
        write_index(files, prototypes, out / names.INDEX)
    used = {ranking and ranking.by, prototypes and prototypes.retriever}
    if "vse" in used:
        shutil.copyfile(files.vse / "model.safetensors", out / names.VSE)
    embed = EmbedConfig("none")
    if "embed" in used:
        embed = _as_made(EmbedConfig, read_header(EMBED / "images.parquet", "embeddings"))
    images = read_images(DATASET)
    Manifest(
        system=name,
        split=split,
        beam=system.beam,
        ranking=ranking,
        decode=load_settings(DecodeConfig, plan.params["decode"], "decode"),
        regions=save_extractor(regions, out),
        embed=save_embedder(embed, out),
        prototypes=prototypes,
        entities=entities,
        seed=plan.seed,
        plan=system.plan,
        prior_weight=system.prior_weight,
        numbered=all(map(str.isdecimal, images.ids))
        and list(map(image_id, images.ids)) == list(map(bare, images.files)),
    ).write(out)


def _check(plan: Plan, captions: Path, out: Path) -> None:
    """A workspace that was changed and not run again may hold parts that do not belong together."""
    images = read_images(DATASET)
    root = load_settings(PrepareConfig, plan.params["prepare"], "prepare").root(DATASET)
    paths = dict(zip(map(image_id, images.ids), images.paths(root), strict=True))
    expected = {
        paths[image]: ranked[0]
        for image, ranked in list(read_results(captions).items())[:CHECKED]
        if image in paths and paths[image].is_file()
    }
    if not expected:
        log.warning("the export was not tried, since the pictures are not at %s", root)
    for path, said in zip(expected, load(out).caption(expected), strict=True):
        if said != expected[path]:
            log.warning(
                "for %s the export says %r, and the pipeline said %r: see if `dvc status` is clean",
                *(path.name, said, expected[path]),
            )


def export(workspace: Path, system: str, out: Path, split: str | None = None) -> str:
    """Write the folder whole or not at all. Returns the split that the system was trained on."""
    require(
        (workspace / PARAMS).is_file(),
        f"{workspace.absolute()} is not a workspace: go to one, or give --workspace",
    )
    require(
        not out.exists() or (out.is_dir() and not any(out.iterdir())),
        f"{out} exists and is not an empty folder",
    )
    out = out.resolve()
    scratch = out.with_name(f".{out.name}.{os.getpid()}.partial")
    with chdir(workspace):
        params = read_yaml(PARAMS)
        check_params(params)
        plan = Plan(params)
        split = _choose_split(plan, system, split)
        captions = SplitFiles(split).captions(plan.on(split)[system][0], system)
        require(captions.exists(), f"{system} has not been run on {split}: run `dvc repro`")
        try:
            _write(plan, split, system, scratch)
            _check(plan, captions, scratch)
            scratch.replace(out)
        except FileNotFoundError as error:
            raise CaptioningError(f"{error.filename} is missing: run `dvc repro`") from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return split
