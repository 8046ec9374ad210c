"""The back ends of a run, by name."""

from captioning.base.outside import is_outside
from captioning.reporting.markdown import escape
from captioning.reporting.provenance import CREDITS, _precision
from captioning.reporting.run import Run
from captioning.systems.rerankers.base import reranker

NAMING = ("model", "backbone", "pretrained", "config")  # the settings that name weights


def _backend(run: Run, section: str) -> str:
    values = run.params[section]
    backend = values["backend"]
    own = values.get(backend) or values
    names = [str(own[key]) for key in NAMING if own.get(key)]
    return f"{backend} ({', '.join(names)})" if names else str(backend)


def encoder(run: Run, source: str) -> str:
    """What a retriever, or a re-ranker's source, really is."""
    sections = {"embed": "embed", "grid": "regions"}
    if source in sections:
        return _backend(run, sections[source])
    return "a VSE trained on the split" if source == "vse" else source


def ranker(run: Run, name: str) -> str:
    found = reranker(name)
    return encoder(run, found.source) if found.source else found.title


def backends(run: Run) -> str:
    systems = [each for split in run.splits for each in split.systems.values()]
    entries = {model: run.matrix.models[model] for model, _ in systems}
    retrievers = (
        run.matrix.values("prototypes", model)["retriever"]
        for model, entry in entries.items()
        if entry.kind.needs_prototypes
    )
    own = (entry.architecture for entry in entries.values() if is_outside(entry.architecture))
    parts = {
        "Data": [CREDITS.get(run.dataset, run.dataset)],
        "Regions": [_backend(run, "regions")],
        "Parser": [_backend(run, "parse")],
        "Prototypes": [encoder(run, source) for source in retrievers],
        "Re-ranking": [ranker(run, system.rerank) for _, system in systems if system.rerank],
        "Searches": [s.search for _, s in systems if s.search not in (None, "beam", "composer")],
        "Your models": list(own),
        "Precision": [_precision(run)],
    }
    return " ".join(
        f"{title}: {escape('; '.join(map(str, dict.fromkeys(names))))}."
        for title, names in parts.items()
        if names
    )
