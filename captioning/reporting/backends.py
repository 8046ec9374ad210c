"""Name the back ends that a run used, for the report's first page."""

from collections import defaultdict
from collections.abc import Iterator

from captioning.base.plugins import is_plugin
from captioning.experiment.matrix import Matrix
from captioning.language.parsers import ParseConfig
from captioning.reporting.markdown import escape
from captioning.reporting.provenance import CREDITS, precision
from captioning.reporting.run import RowSetup, Run
from captioning.store.features import RegionStore
from captioning.store.layout import REGIONS
from captioning.systems.rerankers.base import Reranker
from captioning.vision.extractors.registry import RegionsConfig


def encoder(matrix: Matrix, retriever: str) -> str:
    """Name the model behind a retriever."""
    if retriever == "embed":
        return matrix.embed.part.title
    if retriever == "grid":
        return matrix.regions.part.title
    return "a VSE trained on the split" if retriever == "vse" else retriever


def ranker(matrix: Matrix, reranker: type[Reranker]) -> str:
    return matrix.embed.part.title if "embed" in reranker.helpers else reranker.title


def _parts(setup: RowSetup) -> Iterator[tuple[str, str]]:
    matrix, _, model, name, system = setup
    entry = matrix.models[model]
    yield "Regions", matrix.regions.part.title
    if entry.kind.needs_prototypes:
        yield "Prototypes", encoder(matrix, matrix.values("prototypes", model, name)["retriever"])
    if system.reranker:
        yield "Re-ranking", ranker(matrix, system.reranker)
    if "evidence" in system.helpers and matrix.reads_text:
        yield "Evidence", matrix.embed.part.title
    yield "Searches", system.search_name
    if is_plugin(entry.architecture):
        yield "Your models", entry.architecture


def _without_regions(setups: list[RowSetup]) -> Iterator[str]:
    """Count the images in which no region was found, for each feature store that has any."""
    variants = {setup.condition.files.regions: setup.condition.variant for setup in setups}
    for folder, variant in variants.items():
        store = RegionStore(folder)
        if count := store.count_without_regions():
            stand_in = RegionsConfig.from_header(store.made_by, "geometry").part.stand_in
            where = f" in the variant {variant}" if folder != REGIONS else ""
            yield f"{count:,} of {len(store):,}{where}, each given {stand_in}"


def backends(run: Run) -> str:
    """List the back ends. Those used only by a variant come last, with the variant's name."""
    parts: dict[str, list[str]] = defaultdict(list)
    parts["Data"] += [CREDITS.get(run.dataset, run.dataset)]
    parts["Parser"] += [run.matrix.shared(ParseConfig, "parse").part.title]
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
