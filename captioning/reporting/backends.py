"""Name the back ends that a run used, for the report's first page."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from captioning.base.plugins import is_plugin
from captioning.reporting.markdown import escape
from captioning.reporting.provenance import CREDITS, precision
from captioning.reporting.run import RowSetup, Run
from captioning.store.features import RegionStore
from captioning.store.layout import REGIONS
from captioning.systems.rerankers.base import reranker

NAMING = ("model", "backbone", "pretrained", "config")  # the settings that name weights


def _backend(params: Mapping[str, Any], section: str) -> str:
    values = params[section]
    backend = values["backend"]
    own = values.get(backend) or values
    names = [str(own[key]) for key in NAMING if own.get(key)]
    return f"{backend} ({', '.join(names)})" if names else str(backend)


def encoder(params: Mapping[str, Any], source: str) -> str:
    """Name the model behind a retriever or a re-ranker."""
    sections = {"embed": "embed", "grid": "regions"}
    if source in sections:
        return _backend(params, sections[source])
    return "a VSE trained on the split" if source == "vse" else source


def ranker(params: Mapping[str, Any], name: str) -> str:
    found = reranker(name)
    return encoder(params, found.source) if found.source else found.title


def _parts(setup: RowSetup) -> Iterator[tuple[str, str]]:
    matrix, _, model, name, system = setup
    params, entry = matrix.params, matrix.models[model]
    yield "Regions", _backend(params, "regions")
    if entry.kind.needs_prototypes:
        yield "Prototypes", encoder(params, matrix.values("prototypes", model, name)["retriever"])
    if system.rerank:
        yield "Re-ranking", ranker(params, system.rerank)
    if system.edit and matrix.reads_text:
        yield "Evidence", encoder(params, "embed")
    yield "Searches", system.search_name
    if is_plugin(entry.architecture):
        yield "Your models", entry.architecture


def _without_regions(setups: list[RowSetup]) -> Iterator[str]:
    """Count the images in which no region was found, for each feature store that has any."""
    variants = {setup.condition.files.regions: setup.condition.variant for setup in setups}
    for folder, variant in variants.items():
        store = RegionStore(folder)
        if count := store.count_without_regions():
            imported = store.made_by["backend"] == "imported"
            stand_in = "one region of zeros" if imported else "the whole picture as its one region"
            where = f" in the variant {variant}" if folder != REGIONS else ""
            yield f"{count:,} of {len(store):,}{where}, each given {stand_in}"


def backends(run: Run) -> str:
    """List the back ends. Those used only by a variant come last, with the variant's name."""
    parts: dict[str, list[str]] = defaultdict(list)
    parts["Data"] += [CREDITS.get(run.dataset, run.dataset)]
    parts["Parser"] += [_backend(run.params, "parse")]
    parts["Numeric precision"] += [precision(run)]
    setups = [each for split in run.splits for each in split.setups.values()]
    for setup in sorted(setups, key=lambda setup: bool(setup.condition.variant)):
        variant = setup.condition.variant
        for title, name in _parts(setup):
            if name not in parts[title]:
                parts[title] += [f"{name} in the variant {variant}" if variant else name]
    parts["Images with no region"] += _without_regions(setups)
    for entry in (run.params.get("outside") or {}).values():
        parts["External"] += [entry.get("model") or entry.get("command") or entry["results"]]
    return " ".join(
        f"{title}: {escape('; '.join(dict.fromkeys(names)))}."
        for title, names in parts.items()
        if names
    )
