"""`captioning export`: copy a trained system into one folder that can caption new pictures."""

import logging
import os
import shutil
from contextlib import chdir
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require, suggestion
from captioning.base.files import atomic
from captioning.base.names import bare, image_id
from captioning.base.plugins import importing_from, is_plugin
from captioning.base.settings import load_settings
from captioning.base.sources import plugin_sources
from captioning.base.textfiles import read_yaml
from captioning.datasets.dataset import read_images
from captioning.datasets.location import PrepareConfig
from captioning.evaluation.files import read_results
from captioning.experiment.conditions import Condition
from captioning.experiment.loading import system_files, training_lengths
from captioning.experiment.matrix import Matrix
from captioning.experiment.params import check_params
from captioning.experiment.plan import HELPERS, Plan
from captioning.experiment.user_files import named_paths
from captioning.exported import manifest as names
from captioning.exported.backends import save_embedder, save_extractor
from captioning.exported.index import write_index
from captioning.exported.loaded import load
from captioning.exported.manifest import Manifest, Ranking
from captioning.models.checkpoint import save_pretrained
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.store.artifacts import read_header
from captioning.store.digests import files_under
from captioning.store.features import RegionStore
from captioning.store.layout import DATASET, PARAMS, USER_FILES
from captioning.systems.config import DecodeConfig
from captioning.systems.registry import RERANKERS
from captioning.vision.embedders.registry import NO_EMBEDDER, EmbedConfig
from captioning.vision.extractors.base import Extractor
from captioning.vision.extractors.registry import RegionsConfig

log = logging.getLogger(__name__)

RANKED_BEAM = 100  # RAC, section 5.2
CHECKED = 4  # test pictures on which a new export is tried


def _choose_split(plan: Plan, system: str, split: str | None) -> str:
    splits = plan.params["splits"]
    rows = {name: plan.rows(name) for name in splits}
    named = [name for model in plan.matrix.models.values() for name in model.systems]
    systems = dict.fromkeys([*named, *(name for own in rows.values() for name in own)])
    require(system in systems, f"there is no system {system}{suggestion(system, systems)}")
    running: list[str] = [name for name in splits if system in rows[name]]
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


def _ranking(condition: Condition, name: str) -> Ranking | None:
    """Choose the export's re-ranker.

    If the system has none, `--rerank` uses that of another system of the same model, or the VSE.
    """
    model, system = condition.systems[name]
    for other in (system, *condition.systems_of(model).values()):
        if other.rerank:
            return Ranking(other.rerank, other.beam, other is system)
    if "vse" in condition.all_helpers and (condition.files.vse / "model.safetensors").exists():
        return Ranking("vse", RANKED_BEAM, False)
    return None


def _copy_code(plugin: str, options: Any, out: Path) -> None:
    """Copy a plug-in's files from the workspace. An installed package is not copied."""
    root, sources = plugin_sources(plugin)
    named = [*named_paths(asdict(options))]
    named += [path.relative_to(root) for path in sources] if root.samefile(Path()) else []
    out.mkdir(exist_ok=True)
    for path in named:
        # An option may match a folder's name by chance, so copy only folders under data/.
        whole = path.is_file() or USER_FILES in path.parents
        for file in files_under(path) if whole and not path.is_absolute() else ():
            require(".." not in file.parts, f"an export cannot carry {file}: move it under data/")
            with atomic(out / file) as scratch:
                shutil.copyfile(file, scratch)


def _write(condition: Condition, name: str, out: Path) -> None:
    matrix, files, (model, system) = condition.matrix, condition.files, condition.systems[name]
    require(
        not system.step,
        f"{name} uses the weights of an earlier training step: export a system without `step`",
    )
    regions = RegionsConfig.from_header(RegionStore(files.regions).made_by, "geometry")
    require(
        isinstance(regions.part, Extractor),
        f"{name} was trained on imported features, which cannot be computed for a new picture",
    )
    regions = replace(regions, batch_size=matrix.params["regions"].get("batch_size", 16))
    out.mkdir(parents=True)
    ranking, prototypes, entities = _ranking(condition, name), None, 0
    if matrix.models[model].kind.needs_prototypes:
        chosen = (
            files.system_prototypes(model, name) if system.prototypes else files.prototypes(model)
        )
        made_by = read_header(chosen, "prototypes")
        prototypes = load_settings(PrototypesConfig, made_by, "", str(chosen))
        if prototypes.retriever != "random" and not prototypes.whole_pool:
            entities = read_header(files.entities / "entities.parquet", "entities")["top"]
        write_index(files, prototypes, out / names.INDEX)
    used = {*system.search_method.helpers, *([prototypes.retriever] if prototypes else [])}
    used.update(RERANKERS.find(ranking.by, "rerank").helpers if ranking else ())
    used |= {"embed"} if "evidence" in used and matrix.reads_text else set()
    for network, path in asdict(system_files(files, model, system)).items():
        if network in used or network not in HELPERS:
            shutil.copyfile(path, getattr(names.files_in(out), network))
    save_pretrained(out / names.MODEL)
    embed = EmbedConfig(NO_EMBEDDER)
    if "embed" in used:
        embed = EmbedConfig.from_header(read_header(files.embed / "images.parquet", "embeddings"))
    architecture = matrix.models[model].architecture
    if is_plugin(architecture):
        _copy_code(architecture, matrix.models[model].typed_options(), out / names.CODE)
    for config in (regions, embed):
        if is_plugin(config.backend):
            _copy_code(config.backend, config.part.options, out / names.CODE)
    images, entry = read_images(DATASET), matrix.models[model]
    lengths = training_lengths(files, entry.kind.make_tokenizer(entry.typed_options()))
    Manifest(
        system=name,
        split=condition.name,
        beam=system.beam,
        ranking=ranking,
        decode=matrix.shared(DecodeConfig, "decode").fitted(lengths),
        regions=save_extractor(regions, out),
        embed=save_embedder(embed, regions, out),
        prototypes=prototypes,
        entities=entities,
        seed=matrix.seed,
        plan=system.plan,
        prior_weight=system.prior_weight,
        search=system.search,
        edit=system.edit,
        diversity=system.diversity,
        options=system.options,
        precision=matrix.params.get("precision"),
        architecture=architecture,
        numbered=all(map(str.isdecimal, images.ids))
        and list(map(image_id, images.ids)) == list(map(bare, images.files)),
    ).write(out)


def _check(matrix: Matrix, captions: Path, out: Path) -> None:
    """Compare a few captions with the pipeline's, since a stale workspace may mix old and new files."""
    images = read_images(DATASET)
    root = load_settings(PrepareConfig, matrix.params["prepare"], "prepare").root(DATASET)
    paths = dict(zip(map(image_id, images.ids), images.paths(root), strict=True))
    expected = {
        paths[image]: ranked[0]
        for image, ranked in list(read_results(captions).items())[:CHECKED]
        if image in paths and paths[image].is_file()
    }
    if not expected:
        log.warning("the export was not tried, since the pictures are not at %s", root)
    for path, said in zip(expected, load(out, trust_code=True).caption(expected), strict=True):
        if said != expected[path]:
            log.warning(
                "for %s the export says %r, and the pipeline said %r: see if `dvc status` is clean",
                *(path.name, said, expected[path]),
            )


def export(workspace: Path, system: str, out: Path, split: str | None = None) -> str:
    """Write the export atomically, and return the split that the system was trained on."""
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
    with chdir(workspace), importing_from(Path()):
        params = read_yaml(PARAMS)
        check_params(params)
        plan = Plan(params)
        split = _choose_split(plan, system, split)
        row = plan.rows(split)[system]
        captions = row.captions(row.first)
        require(captions.exists(), f"{system} has not been run on {split}: run `dvc repro`")
        try:
            _write(row.first, row.system, scratch)
            _check(plan.matrix, captions, scratch)
            scratch.replace(out)
        except FileNotFoundError as error:
            raise CaptioningError(
                f"a file is missing ({error.filename or error}): run `dvc repro`"
            ) from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return split
