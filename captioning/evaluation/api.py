"""`captioning.score` and `captioning.compare`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, Unpack

from captioning.base.errors import require
from captioning.base.plugins import importing_from, is_plugin
from captioning.base.settings import load_settings
from captioning.benchmark import nikolaus
from captioning.benchmark.concepts import BUILT_IN, Concepts, Pair, PairOrRelation, Target
from captioning.benchmark.matching import Matcher
from captioning.datasets.rows import TextFiles
from captioning.evaluation import coverage
from captioning.evaluation.answers import CaptionSource
from captioning.evaluation.causes import BEST, WHY, diagnose
from captioning.evaluation.chair import instances_beside
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.files import ByImage, FileOptions, read_matched, read_unmatched
from captioning.evaluation.lengths import length_mismatch
from captioning.evaluation.needs import check_needs
from captioning.evaluation.pictures import find_pictures
from captioning.evaluation.registry import METRICS, NAMES, RECALL, check_name, metric_class
from captioning.evaluation.scale import people_beside, score_people
from captioning.evaluation.scores import Scores
from captioning.evaluation.scoring import ONLY_PAIR_IMAGES, Scorer, same_images
from captioning.language.parsers import ParseConfig

ALL = "all"


class Options(TypedDict, total=False):
    pairs: Iterable[str] | str | None  # as in black_cat, in either order, or cat_on_bed
    group: int | str | None  # one of the benchmark's groups of pairs
    metrics: Iterable[str] | str | None  # or "all"; a plug-in as module:Class
    top: int
    matching: str | None  # "prose" or "benchmark", which is the default only for its groups
    concepts: str | PathLike[str] | None  # a concept file to use in place of the built-in one
    parser: str
    parser_model: str | None
    corenlp: str | PathLike[str] | None
    images: str | PathLike[str] | None  # the folder of pictures, for clipscore
    encoder: str | PathLike[str] | None  # a dual encoder, in place of the paper's CLIP
    instances: Iterable[str | PathLike[str]] | str | PathLike[str] | None  # COCO's, for chair
    image_key: Iterable[str] | str | None  # dotted paths; a file uses the first that it has
    caption_key: Iterable[str] | str | None
    text_files: TextFiles | None
    raw: bool  # keep reasoning, echoed prompts, markers and Markdown
    questions: CaptionSource | None  # the file that gives each question_id's image
    trust_ids: bool  # skip the check for wrong ids
    keep_cut: bool  # score captions that hit the token limit as they are


class Scored(NamedTuple):
    """Each system's scores, with the captions and settings that they were computed from."""

    scores: list[Scores]
    systems: list[ByImage]
    references: ByImage
    files: Mapping[str, str]  # each image's file name
    pairs: Sequence[PairOrRelation]
    parse: ParseConfig
    scorer: Scorer


def _names(given: Iterable[str] | str | None) -> list[str]:
    parts = given.split(",") if isinstance(given, str) else given or ()
    return [name.strip() for name in parts if name.strip()]


def _config(
    asked: list[str], has_pairs: bool, references: CaptionSource | None, options: Options
) -> EvaluateConfig:
    """If no metric is named, choose those whose inputs were given. `all` adds the slow metrics."""
    for name in set(asked) - {ALL}:
        check_name(name)
    require(has_pairs or RECALL not in asked, "recall needs pairs: give --pairs or --group")
    given = options.get("instances") or []
    instances = [given] if isinstance(given, str | PathLike) else list(given)
    at_hand = {"pictures": options.get("images"), "instances": instances}
    usable = {
        name
        for name, kind in zip(METRICS, map(metric_class, METRICS), strict=True)
        if (kind.by_default or ALL in asked) and all(at_hand.get(n, True) for n in kind.needs)
    } | ({RECALL} if has_pairs else set())
    chosen = {*asked, *(usable if ALL in asked or not asked else ())}
    settings = {
        "metrics": [*(n for n in NAMES if n in chosen), *filter(is_plugin, asked)],
        "top": options.get("top", 5),
        "matching": options.get("matching"),
        "instances": list(map(str, instances or instances_beside(references))),
        **{key: str(value) for key in ("corenlp", "encoder") if (value := options.get(key))},
    }
    config = load_settings(EvaluateConfig, settings, "", "options")
    for name in config.needing("pictures"):
        require(options.get("images"), f"{name} needs the pictures: give --images DIR")
    for name in config.needing("instances"):
        require(
            config.instances,
            f"{name} needs COCO's instance file, such as instances_val2014.json: give --instances FILE",
        )
    require(
        references is not None
        or not any(
            name == RECALL or metric_class(name).needs_references for name in config.metrics
        ),
        "give --references FILE: only --metrics clipscore runs without",
    )
    return config


def _test_lists(scorer: Scorer) -> Iterator[Matcher]:
    """Matchers that may have selected the test images: for these pairs, or their published group."""
    yield scorer.matcher
    concepts, named = Concepts(), {_key(pair) for pair in scorer.targets}
    for group in concepts.groups.values():
        pairs = concepts.pairs(group)
        if named & set(map(_key, pairs)):
            yield Matcher(pairs, scorer.tools.parser)


def _key(target: Target) -> frozenset[str]:
    return frozenset(concept.name for concept in target.concepts)


def _coverage(
    scorer: Scorer, systems: Mapping[str, ByImage], references: CaptionSource, is_group: bool
) -> tuple[Scorer, dict[str, Any]]:
    """Raise if the results lack images of a known test set. Also count the captioned images."""
    name, captioned = next(iter(systems.items()))
    truths = scorer.references
    details: dict[str, Any] = {"captioned_images": len(captioned), "reference_images": len(truths)}
    if (split := coverage.split_of(references)) is not None:
        coverage.require_all(name, captioned, truths, label(references, "the split"))
        if scored := coverage.scored_in(split, truths):
            return replace(scorer, scored=scored), details
        # In the split's other files, either every image shows a pair or no image does.
        shows = scorer.matcher.targets and scorer.matcher(list(truths.values())).any()
        return replace(scorer, pair_images=captioned if shows else None), details
    if is_group and scorer.matcher.targets and nikolaus.group_of(scorer.targets):
        same_rule = scorer.matcher.rule == "benchmark"
        matcher = scorer.matcher if same_rule else Matcher(scorer.targets, scorer.tools.parser)
        if counts := coverage.require_group(name, captioned, truths, scorer.files, matcher):
            details["group"] = counts
    if scorer.matcher.targets and (
        chosen := coverage.pair_images(captioned, truths, _test_lists(scorer))
    ):
        scorer = replace(scorer, pair_images=chosen)
    return scorer, details


def _caveats(scores: Scores) -> dict[str, list[str]]:
    found = [
        length_mismatch(scores),
        scores.details.get(ONLY_PAIR_IMAGES) and coverage.NO_NET_RECALL,
    ]
    return {"caveats": list(filter(None, found))} if any(found) else {}


def _with_causes(scores: Scores, people: Scores, targets: Sequence[Target]) -> Scores:
    pairs = [t for t in targets if isinstance(t, Pair) and BEST in scores.estimates]
    found = {pair.name: diagnose(pair, scores, people).to_dict() for pair in pairs}
    return replace(scores, details=scores.details | {WHY: found}) if found else scores


def read_and_score(
    sources: Mapping[str, CaptionSource],
    references: CaptionSource | None,
    **options: Unpack[Options],
) -> Scored:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    asked = [name if is_plugin(name) else name.lower() for name in _names(options.get("metrics"))]
    with importing_from(Path()) if any(map(is_plugin, asked)) else nullcontext():
        return _read_and_score(sources, references, asked, options)


def _read_and_score(
    sources: Mapping[str, CaptionSource],
    references: CaptionSource | None,
    asked: list[str],
    options: Options,
) -> Scored:
    concepts = Concepts(Path(options.get("concepts") or BUILT_IN))
    names, group = _names(options.get("pairs")), options.get("group")
    require(not names or group is None, "give pairs or a group, not both")
    names = names if group is None else concepts.group(str(group))
    pairs, concepts = concepts.pairs(names), concepts.for_pairs(names)
    config = _config(asked, bool(pairs), references, options)
    parser = {
        "backend": options.get("parser", ParseConfig.backend),
        "model": options.get("parser_model"),
    }
    parse = load_settings(ParseConfig, parser, "parser", "options")
    check_needs(config, parse)

    reading = FileOptions.of(options)
    systems, truths, files, read = (
        read_unmatched(sources, reading)
        if references is None
        else read_matched(sources, references, reading, config.metrics)
    )
    same_images(systems)
    if all(len(ranked) < 2 for results in systems.values() for ranked in results.values()):
        unasked = set(config.needing("ranked")) - set(asked)
        config = replace(config, metrics=[name for name in config.metrics if name not in unasked])
    config.prepare_tools()
    captioned, pictures = list(next(iter(systems.values()))), {}
    if config.needing("pictures"):
        folder = Path(options.get("images") or "")
        paths = find_pictures(folder, [files.get(image, image) for image in captioned])
        pictures = dict(zip(captioned, paths, strict=True))
    scorer = Scorer(truths, pairs, config, parse, concepts=concepts, files=files, pictures=pictures)
    details: dict[str, Any] = {}
    if references is not None:
        scorer, details = _coverage(scorer, systems, references, group is not None)
    scores = list(scorer(systems).values())
    if scorer.matcher.targets:
        people = score_people(scorer, captioned, ["cider"])
        if headline := people_beside(people, scorer, captioned):
            details["people"] = headline
        scores = [_with_causes(own, people, scorer.targets) for own in scores]
    scores = [
        replace(own, details=own.details | details | read[name] | _caveats(own))
        for name, own in zip(systems, scores, strict=True)
    ]
    return Scored(scores, list(systems.values()), truths, files, pairs, parse, scorer)


def score_sources(
    sources: Mapping[str, CaptionSource],
    references: CaptionSource | None,
    **options: Unpack[Options],
) -> list[Scores]:
    return read_and_score(sources, references, **options).scores


def label(source: CaptionSource, otherwise: str) -> str:
    return str(source) if isinstance(source, str | PathLike) else otherwise


def score(
    results: CaptionSource, references: CaptionSource | None = None, **options: Unpack[Options]
) -> dict[str, Any]:
    """Return what `captioning score --json` prints. Give file paths, or their parsed JSON."""
    (scores,) = score_sources({label(results, "the results"): results}, references, **options)
    return scores.to_dict()


def labelled(a: CaptionSource, b: CaptionSource) -> dict[str, CaptionSource]:
    return {f"A ({label(a, 'the first')})": a, f"B ({label(b, 'the second')})": b}


def compare_sources(
    a: CaptionSource, b: CaptionSource, references: CaptionSource | None, **options: Unpack[Options]
) -> list[Scores]:
    first, second = score_sources(labelled(a, b), references, **options)
    return [first, second, second - first]


def compare(
    a: CaptionSource,
    b: CaptionSource,
    references: CaptionSource | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Return what `captioning compare --json` prints: `a`, `b` and the paired `difference`, b - a."""
    found = compare_sources(a, b, references, **options)
    return {key: s.to_dict() for key, s in zip(("a", "b", "difference"), found, strict=True)}
