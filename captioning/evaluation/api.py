"""`captioning.score` and `captioning.compare`."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from captioning.base.errors import CaptioningError, require
from captioning.base.settings import load_settings, suggestion
from captioning.benchmark.concepts import BUILT_IN, Concepts
from captioning.evaluation.files import Source, read_matched
from captioning.evaluation.scores import Scores
from captioning.evaluation.scoring import METRICS, EvaluateConfig, Metric, score_systems
from captioning.language.parsers import ParseConfig


class Options(TypedDict, total=False):
    pairs: Iterable[str] | str | None  # as in black_cat, in either order
    group: int | str | None  # one of the benchmark's groups of pairs
    metrics: Iterable[str] | str | None  # or "all"
    top: int
    matching: str  # "benchmark" or "prose"
    concepts: str | PathLike[str] | None  # a concept file to use in place of the benchmark's
    parser: str
    parser_model: str | None
    corenlp: str | PathLike[str] | None


def _names(given: Iterable[str] | str | None) -> list[str]:
    parts = given.split(",") if isinstance(given, str) else given or ()
    return [name.strip() for name in parts if name.strip()]


def _metrics(given: list[str], has_pairs: bool, has_lists: bool) -> list[Metric]:
    for name in given:
        if name not in (*METRICS, "all"):
            raise CaptioningError(f"{name!r} is not a metric{suggestion(name, [*METRICS, 'all'])}")
    require(has_pairs or "recall" not in given, "recall needs pairs: give --pairs or --group")
    everything = "all" in given
    fits = {"recall": has_pairs, "diversity": has_lists, "spice": everything, "graph": everything}
    by_default = everything or not given
    return [name for name in METRICS if name in given or (by_default and fits.get(name, True))]


def score_sources(
    sources: Mapping[str, Source], references: Source, **options: Unpack[Options]
) -> list[Scores]:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    concepts = Concepts(Path(options.get("concepts") or BUILT_IN))
    names, group = _names(options.get("pairs")), options.get("group")
    require(not names or group is None, "give pairs or a group, not both")
    pairs = concepts.pairs(names if group is None else concepts.group(str(group)))
    systems, truths = read_matched(sources, references)
    has_lists = any(len(ranked) > 1 for results in systems.values() for ranked in results.values())
    metrics = _metrics(
        [name.lower() for name in _names(options.get("metrics"))], bool(pairs), has_lists
    )
    corenlp = options.get("corenlp")
    settings = {
        "metrics": metrics,
        "top": options.get("top", 5),
        "corenlp": str(corenlp) if corenlp else None,
        "matching": options.get("matching", "benchmark"),
    }
    config = load_settings(EvaluateConfig, settings, "", "options")
    parser = {"backend": options.get("parser", "spacy"), "model": options.get("parser_model")}
    parse = load_settings(ParseConfig, parser, "parser", "options")
    if "spice" in metrics:
        config.check_tools()
    return list(score_systems(systems, truths, pairs, config, parse).values())


def label(source: Source, otherwise: str) -> str:
    return str(source) if isinstance(source, str | PathLike) else otherwise


def score(results: Source, references: Source, **options: Unpack[Options]) -> dict[str, Any]:
    """What `captioning score --json` prints. Sources are files, or their parsed JSON."""
    (scores,) = score_sources({label(results, "the results"): results}, references, **options)
    return scores.to_dict()


def compare_sources(
    a: Source, b: Source, references: Source, **options: Unpack[Options]
) -> list[Scores]:
    sources = {f"A ({label(a, 'the first')})": a, f"B ({label(b, 'the second')})": b}
    first, second = score_sources(sources, references, **options)
    return [first, second, second - first]


def compare(a: Source, b: Source, references: Source, **options: Unpack[Options]) -> dict[str, Any]:
    """What `captioning compare --json` prints: `a`, `b`, and their paired `difference`, b - a."""
    found = compare_sources(a, b, references, **options)
    return {key: s.to_dict() for key, s in zip(("a", "b", "difference"), found, strict=True)}
