"""Every metric for one or more systems. The command, the Python API and the pipeline all end here."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from captioning.base.errors import require, some
from captioning.benchmark.concepts import Pair, Target
from captioning.evaluation.config import METRICS as METRICS
from captioning.evaluation.config import TOKENIZED as TOKENIZED
from captioning.evaluation.config import EvaluateConfig as EvaluateConfig
from captioning.evaluation.config import Metric as Metric
from captioning.evaluation.diversity import diversity
from captioning.evaluation.estimates import Bootstrap
from captioning.evaluation.files import ByImage
from captioning.evaluation.hits import concept_hits
from captioning.evaluation.likeness import Lists, Trial, likeness
from captioning.evaluation.matching import Matcher, ProseMatcher
from captioning.evaluation.nouns import MOST
from captioning.evaluation.panel import Panel, scored_images
from captioning.evaluation.recall import pair_counts, recall
from captioning.evaluation.scores import Scores
from captioning.evaluation.word_counts import word_counts
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from captioning.language.tokens import words

log = logging.getLogger(__name__)

WORD = re.compile(r"[^\W_]")
PROSE = re.compile(r"[a-z]{2}[.!?] [A-Z]|\*\*")


@dataclass(frozen=True)
class Analyses:
    """What only the pipeline knows of its systems, for the papers' further tables."""

    prototypes: Mapping[str, ByImage]  # for each system that has them, their captions
    word_lists: Mapping[str, Sequence[str]]


def same_images(systems: Mapping[str, ByImage]) -> None:
    (first, images), *others = systems.items()
    for name, results in others:
        odd = sorted(images.keys() ^ results.keys())
        require(
            not odd, f"{first} and {name} must caption the same images; only one has {some(odd)}"
        )


def _images(systems: Mapping[str, ByImage], references: ByImage) -> list[str]:
    same_images(systems)
    first, images = next(iter(systems.items()))
    unknown = [image for image in images if not any(map(WORD.search, references.get(image, ())))]
    require(
        not unknown,
        f"{first}: the references have no caption for {len(unknown)} of its images: {some(unknown)}",
    )
    return list(images)


def _warn(name: str, ranked: Lists, config: EvaluateConfig, has_targets: bool) -> None:
    if len(ranked) == 1 and "cider" in config.metrics:
        log.warning(
            "CIDEr is 0 for a single image: it weighs n-grams by how few of the scored images have them"
        )
    if empty := sum(not WORD.search(captions[0]) for captions in ranked):
        log.warning("%s: %d of the captions are empty, and score 0", name, empty)
    by_rule = "recall" in config.metrics and has_targets and config.matching != "prose"
    if by_rule and 10 * sum(bool(PROSE.search(captions[0])) for captions in ranked) > len(ranked):
        log.warning(
            "%s has several sentences or Markdown, which the benchmark's rule does not read: "
            "see --matching prose",
            name,
        )
    ranks = "diversity" in config.metrics or ("recall" in config.metrics and has_targets)
    if ranks and (short := sum(len(captions) < config.top for captions in ranked)):
        log.warning("%s: %d images have fewer than %d captions", name, short, config.top)


def _warn_of_gaps(panel: Panel, targets: Sequence[Target], captioned: int) -> None:
    kinds = list(zip(targets, panel.present.any(0), panel.noun_only.any(0), strict=True))
    if absent := [target.name for target, present, _ in kinds if not present]:
        log.warning("no reference says %s, so recall leaves that out", some(absent))
    if lone := [
        t.name for t, present, noun in kinds if isinstance(t, Pair) and present and not noun
    ]:
        log.warning(
            "net recall leaves out %s: caption some images that have the noun but not the pair",
            some(lone),
        )
    if unused := captioned - len(panel.images):
        log.warning("%d images are not scored, nor in a pair's sample of noun images", unused)


def score_systems(
    systems: Mapping[str, ByImage],
    references: ByImage,
    targets: Sequence[Target],
    config: EvaluateConfig,
    parse: ParseConfig,
    seed: int = 0,
    analyses: Analyses | None = None,
    scored: Collection[str] | None = None,
    noun_sample: tuple[int, int] = (MOST, 0),
    prose: Collection[str] | None = None,
) -> dict[str, Scores]:
    """Score systems on the same images and the same bootstrap draws, so that differences pair up.

    Given `scored`, the other images count only towards noun false alarms. A pair's rate then comes
    from its own sample, which `noun_images` drew with `noun_sample` as its `most` and `seed`.
    The systems may have captioned only some of the images in `references` and `scored`.
    `prose` names the systems to match as prose; without it, `config.matching` holds for all.
    """
    captioned = _images(systems, references)
    images = scored_images(captioned, scored)
    ranked = [[results[image][: config.top] for image in images] for results in systems.values()]
    for name, lists in zip(systems, ranked, strict=True):
        if not analyses:  # the pipeline's greedy systems have one caption by design
            _warn(name, lists, config, bool(targets))
    best = [[captions[0] for captions in lists] for lists in ranked]
    parser = CachedParser(parse)
    (found,) = likeness([Trial([references[image] for image in images], best)], config, parser)
    matcher = Matcher(targets if "recall" in config.metrics else (), parser)
    panel = Panel.of(captioned, scored, references, matcher, noun_sample)
    if matcher.targets:
        _warn_of_gaps(panel, targets, len(captioned))
    bootstrap = Bootstrap(len(images), seed, len(panel.images) - len(images))
    as_prose = ProseMatcher(matcher.targets, parser)
    if prose is None:
        prose = systems.keys() if config.matching == "prose" else ()
    scores = {}
    for name, lists, first, measures in zip(systems, ranked, best, found, strict=True):
        pairs: dict[str, dict[str, int]] = {}
        details: dict[str, Any] = {}
        if matcher.targets:
            match = as_prose if name in prose else matcher
            said = {
                k: match([systems[name][image][:k] for image in panel.images]) > 0
                for k in (config.top, 1)
            }
            for k, hit in said.items():
                measures |= recall(hit, panel, targets, k)
            pairs, details = pair_counts(said[config.top], panel, targets)
            details["matching"] = "prose" if name in prose else "benchmark"
            details["mean_length"] = sum(len(words(text)) for text in first) / len(first)
        if "diversity" in config.metrics:
            measures |= diversity(lists)
        if analyses:
            measures |= word_counts(first, analyses.word_lists)
        if analyses and matcher.targets and (given := analyses.prototypes.get(name)):
            measures |= concept_hits([given[i] for i in images], panel.present, targets)
        scores[name] = Scores(len(images), bootstrap.each(measures), pairs, details)
    return scores
