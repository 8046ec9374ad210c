"""`captioning.score` and `captioning.compare`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, Unpack

from captioning.base.errors import CaptioningError, require
from captioning.base.settings import load_settings, suggestion
from captioning.benchmark.concepts import BUILT_IN, Concepts, Pair
from captioning.evaluation.files import ByImage, Source, read_matched, read_results
from captioning.evaluation.grounding import GROUNDED, Grounding, instances_beside
from captioning.evaluation.needs import check_needs
from captioning.evaluation.scores import Scores
from captioning.evaluation.scoring import METRICS, EvaluateConfig, same_images, score_systems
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
    images: str | PathLike[str] | None  # the pictures' folder, for clipscore
    encoder: str | PathLike[str] | None  # a dual encoder, in place of the paper's CLIP
    instances: Iterable[str | PathLike[str]] | str | PathLike[str] | None  # COCO's, for chair


class Scored(NamedTuple):
    """Each system's scores, and what they were made from."""

    scores: list[Scores]
    systems: list[ByImage]
    references: ByImage
    files: Mapping[str, str]  # of the images
    pairs: Sequence[Pair]
    parse: ParseConfig


def _names(given: Iterable[str] | str | None) -> list[str]:
    parts = given.split(",") if isinstance(given, str) else given or ()
    return [name.strip() for name in parts if name.strip()]


def _metrics(given: list[str], has_pairs: bool, options: Options) -> list[str]:
    """By default, with diversity, which is dropped later if no image has several captions."""
    known = [*METRICS, *GROUNDED]
    for name in given:
        if name not in (*known, "all"):
            raise CaptioningError(f"{name!r} is not a metric{suggestion(name, [*known, 'all'])}")
    require(has_pairs or "recall" not in given, "recall needs pairs: give --pairs or --group")
    everything = "all" in given
    fits = {
        "recall": has_pairs,
        "spice": everything,
        "graph": everything,
        "clipscore": options.get("images"),
        "chair": options.get("instances"),
    }
    by_default = everything or not given
    return [name for name in known if name in given or (by_default and fits.get(name, True))]


def _grounding(metrics: list[str], references: Source | None, options: Options) -> Grounding:
    images, given = options.get("images"), options.get("instances") or []
    instances = [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))
    return Grounding(
        [name for name in metrics if name in GROUNDED],
        Path(images) if images else None,
        str(options.get("encoder") or "") or None,
        instances or instances_beside(references),
    )


def _config(metrics: Sequence[str], options: Options) -> EvaluateConfig:
    corenlp = options.get("corenlp")
    settings = {
        "metrics": list(metrics),
        "top": options.get("top", 5),
        "corenlp": str(corenlp) if corenlp else None,
        "matching": options.get("matching", "benchmark"),
    }
    return load_settings(EvaluateConfig, settings, "", "options")


def read_and_score(
    sources: Mapping[str, Source], references: Source | None, **options: Unpack[Options]
) -> Scored:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    concepts = Concepts(Path(options.get("concepts") or BUILT_IN))
    names, group = _names(options.get("pairs")), options.get("group")
    require(not names or group is None, "give pairs or a group, not both")
    pairs = concepts.pairs(names if group is None else concepts.group(str(group)))
    asked = [name.lower() for name in _names(options.get("metrics"))]
    metrics = _metrics(asked, bool(pairs), options)
    require(
        references is not None or metrics == ["clipscore"],
        "give --references FILE: only --metrics clipscore runs without",
    )
    parser = {"backend": options.get("parser", "spacy"), "model": options.get("parser_model")}
    parse = load_settings(ParseConfig, parser, "parser", "options")
    grounding = _grounding(metrics, references, options)
    check_needs(metrics, parse)

    if references is None:
        alone = {name: read_results(source) for name, source in sources.items()}
        same_images(alone)
        said = list(alone.values())
        return Scored(grounding(said, None, {}), said, {}, {}, pairs, parse)
    systems, truths, files = read_matched(sources, references)
    same_images(systems)
    has_lists = any(len(ranked) > 1 for results in systems.values() for ranked in results.values())
    if not has_lists and "diversity" not in asked:
        metrics = [name for name in metrics if name != "diversity"]
    of_text = [name for name in metrics if name in METRICS]
    config = _config(of_text, options) if of_text else None
    if config and "spice" in metrics:
        config.check_tools()
    parts = [grounding(list(systems.values()), truths, files)] if grounding.metrics else []
    if config:
        parts.insert(0, list(score_systems(systems, truths, pairs, config, parse).values()))
    scores = [reduce(or_, own) for own in zip(*parts, strict=True)]
    return Scored(scores, list(systems.values()), truths, files, pairs, parse)


def score_sources(
    sources: Mapping[str, Source], references: Source | None, **options: Unpack[Options]
) -> list[Scores]:
    return read_and_score(sources, references, **options).scores


def label(source: Source, otherwise: str) -> str:
    return str(source) if isinstance(source, str | PathLike) else otherwise


def score(
    results: Source, references: Source | None = None, **options: Unpack[Options]
) -> dict[str, Any]:
    """What `captioning score --json` prints. Sources are files, or their parsed JSON."""
    (scores,) = score_sources({label(results, "the results"): results}, references, **options)
    return scores.to_dict()


def labelled(a: Source, b: Source) -> dict[str, Source]:
    return {f"A ({label(a, 'the first')})": a, f"B ({label(b, 'the second')})": b}


def compare_sources(
    a: Source, b: Source, references: Source | None, **options: Unpack[Options]
) -> list[Scores]:
    first, second = score_sources(labelled(a, b), references, **options)
    return [first, second, second - first]


def compare(
    a: Source, b: Source, references: Source | None = None, **options: Unpack[Options]
) -> dict[str, Any]:
    """What `captioning compare --json` prints: `a`, `b`, and their paired `difference`, b - a."""
    found = compare_sources(a, b, references, **options)
    return {key: s.to_dict() for key, s in zip(("a", "b", "difference"), found, strict=True)}
