"""Compute every metric for one or more systems. The command, the Python API and the pipeline use this."""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from captioning.base.errors import require, some
from captioning.benchmark.concepts import Concept, Concepts, Target
from captioning.benchmark.matching import Matcher, Rule
from captioning.evaluation.causes import WORD_USES
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.controls import ControlSample
from captioning.evaluation.estimates import Bootstrap
from captioning.evaluation.files import ByImage
from captioning.evaluation.hits import concept_hits
from captioning.evaluation.lengths import length_details
from captioning.evaluation.measures import Measure, mean
from captioning.evaluation.metric import Lists, Metric, Sample, Tools, Values
from captioning.evaluation.panel import Panel
from captioning.evaluation.recall import pair_counts, recall, word_recall
from captioning.evaluation.registry import METRICS, RECALL, metric_class
from captioning.evaluation.scores import Scores
from captioning.evaluation.sense import PairJudge
from captioning.evaluation.word_counts import word_counts
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig

log = logging.getLogger(__name__)

WORD = re.compile(r"[^\W_]")
PROSE = re.compile(r"[a-z]{2}[.!?] [A-Z]|\*\*")
HELD_OUT = "_held_out"  # ends the name of a score on only the images that show a pair
HELD_OUT_CIDER = f"CIDEr{HELD_OUT}"
# A key of the scores' details: only images that show a pair were scored, so there is no net recall.
ONLY_PAIR_IMAGES = "only_pair_images"
COUNTED_WORDS = "counted_words"  # a key of the scores' details

# A system's measures of the pairs, its counts for each pair, and further details.
type PairScores = tuple[dict[str, Measure], dict[str, dict[str, int]], dict[str, Any]]


@dataclass(frozen=True)
class Analyses:
    """Extra inputs that only the pipeline has, for the papers' tables of prototypes and word counts."""

    prototypes: Mapping[str, ByImage]  # system -> image -> the prototypes' captions
    word_lists: Mapping[str, Sequence[str]]


def same_images(systems: Mapping[str, ByImage]) -> None:
    (first, images), *others = systems.items()
    for name, results in others:
        odd = sorted(images.keys() ^ results.keys())
        require(
            not odd,
            f"{first} and {name} must caption the same images; only one has {some(odd)} "
            f"({len(odd):,} in all)",
        )


def _as_measures(name: str, metric: Metric, values: Values, images: int) -> dict[str, Measure]:
    found = {}
    for key, given in values.items():
        require(
            isinstance(key, str) and re.fullmatch(r"[^/@]+", key),
            f"the metric {name} gives a score named {key!r}: a name is text without / or @",
        )
        if not isinstance(given, Measure):
            numbers = np.asarray(given)
            require(
                numbers.shape == (images,)
                and numbers.dtype.kind in "biuf"
                and not np.isinf(numbers).any(),
                f"the metric {name} must give one finite number or NaN for each of the "
                f"{images:,} images, under {key}",
            )
            given = replace(mean(numbers.astype(float)), is_share=numbers.dtype.kind == "b")
        found[key] = replace(given, lower_is_better=key in metric.lower_is_better)
    return found


@dataclass(frozen=True)
class Scorer:
    """Scores systems on the same images and bootstrap draws, so that their differences are paired."""

    references: ByImage
    targets: Sequence[Target]
    config: EvaluateConfig
    parse: ParseConfig
    seed: int = 0
    # If given, other images count only towards false alarms, pair precision and unattested pairs.
    scored: Collection[str] | None = None
    # The setting with which those other images were drawn.
    control_sample: ControlSample | None = None
    # Set if the images were chosen for showing a pair. There is then no net recall.
    pair_images: Collection[str] | None = None
    corpus: Iterable[str] | None = None  # every image's references, if `references` has only some
    concepts: Iterable[Concept] = field(default_factory=Concepts)  # for synonyms in pair precision
    files: Mapping[str, str] = field(default_factory=dict)  # of the images
    pictures: Mapping[str, Path] = field(default_factory=dict)

    @cached_property
    def tools(self) -> Tools:
        instances = list(map(Path, self.config.instances))
        return Tools(CachedParser(self.parse), self.config.corenlp, self.config.encoder, instances)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        chosen = self.config.metrics
        names = dict.fromkeys([*(name for name in METRICS if name in chosen), *chosen])
        return {name: metric_class(name)(self.tools) for name in names if name != RECALL}

    @cached_property
    def matcher(self) -> Matcher:
        targets = self.targets if RECALL in self.config.metrics else ()
        return Matcher(targets, self.tools.parser, self.config.matching)

    @cached_property
    def judge(self) -> PairJudge:
        corpus = self.corpus or (text for texts in self.references.values() for text in texts)
        return PairJudge(corpus, self.concepts, self.tools.parser)

    def panel(self, captioned: Collection[str]) -> Panel:
        return Panel.of(
            captioned,
            self.scored,
            self.references,
            self.matcher,
            self.control_sample,
            self.pair_images,
        )

    def sample(self, images: Sequence[str], ranked: Lists, references: Lists) -> Sample:
        pictures = [self.pictures[i] for i in images] if self.config.needing("pictures") else []
        return Sample(images, [self.files.get(i, i) for i in images], ranked, references, pictures)

    def measure(
        self,
        samples: Sequence[Sample],
        names: Collection[str],
        meanwhile: Callable[[], object] = lambda: None,
    ) -> list[dict[str, Measure]]:
        """Run the named metrics on all samples at once, since METEOR takes many seconds to start.

        `meanwhile` is called before waiting for the metrics that run in Java.
        """
        metrics = {name: metric for name, metric in self.metrics.items() if name in names}
        with ThreadPoolExecutor() as pool:
            jobs = {
                n: pool.submit(m.score_each, samples) for n, m in metrics.items() if m.in_background
            }
            values = {n: m.score_each(samples) for n, m in metrics.items() if n not in jobs}
            meanwhile()
            values |= {name: job.result() for name, job in jobs.items()}
        found: list[dict[str, Measure]] = [{} for _ in samples]
        for name, metric in metrics.items():
            for own, sample, given in zip(found, samples, values[name], strict=True):
                measures = _as_measures(name, metric, given, len(sample.images))
                taken = own.keys() & measures.keys()
                require(not taken, f"the metric {name} repeats the score names {some(taken)}")
                own |= measures
        return found

    def __call__(
        self,
        systems: Mapping[str, ByImage],
        analyses: Analyses | None = None,
        rules: Mapping[str, Rule] | None = None,
    ) -> dict[str, Scores]:
        """Score each system.

        `rules` overrides the matching rule for the captions of the named systems.
        """
        self._check_images(systems)
        panel = self.panel(next(iter(systems.values())))
        images, top = panel.images[: panel.scored], self.config.top
        truths = [self.references.get(image, []) for image in images]
        samples = [
            self.sample(images, [said[i][:top] for i in images], truths)
            for said in systems.values()
        ]
        if not analyses:  # the pipeline's greedy systems have one caption by design
            for name, sample in zip(systems, samples, strict=True):
                self._warn(name, sample)
        self._warn_of_gaps(panel)
        matched = (
            (name, self._pairs(said, panel, (rules or {}).get(name)))
            for name, said in systems.items()
            if self.matcher.targets
        )
        of_systems: dict[str, PairScores] = {}
        found = self.measure(samples, self.metrics, lambda: of_systems.update(matched))
        held_out = self._on_pair_images(samples, panel)
        shared = {k: v for metric in self.metrics.values() for k, v in metric.details.items()}
        scores = {}
        for name, sample, measures, more in zip(systems, samples, found, held_out, strict=True):
            pairs: dict[str, dict[str, int]] = {}
            details = {"captions_per_image": max(map(len, sample.ranked)), **shared}
            details |= length_details(sample.captions, truths)
            measures |= more
            if name in of_systems:
                of_pairs, pairs, noted = of_systems[name]
                measures |= of_pairs
                details |= noted
            if analyses:
                measures |= word_counts(sample.captions, analyses.word_lists)
            if analyses and self.matcher.targets and (given := analyses.prototypes.get(name)):
                measures |= concept_hits([given[i] for i in images], panel.present, self.targets)
            estimates = Bootstrap(len(panel.images), self.seed).each(measures)
            scores[name] = Scores(len(images), estimates, pairs, details)
        return scores

    def _pairs(self, results: ByImage, panel: Panel, rule: Rule | None) -> PairScores:
        match = Matcher(self.targets, self.tools.parser, rule) if rule else self.matcher
        depths = (self.config.top, 1)
        said = {k: match([results[image][:k] for image in panel.images]) > 0 for k in depths}
        measures = {n: m for k in said for n, m in recall(said[k], panel, self.targets, k).items()}
        best = [results[image][0] for image in panel.images]
        measures |= self.judge(best, [self.references[image] for image in panel.images])
        pairs, details = pair_counts(said[self.config.top], panel, self.targets)
        if self.pair_images is not None:
            details = {ONLY_PAIR_IMAGES: True}
        else:
            measures |= word_recall([[text] for text in best], panel, match)
        return (
            measures,
            pairs,
            details | {"matching": match.rule} | self._words(results, panel, match),
        )

    def _words(self, results: ByImage, panel: Panel, match: Matcher) -> dict[str, Any]:
        """Count the synonyms that matched each target, and the best captions that contain each concept."""
        truths = [self.references[image] for image in panel.images[: panel.scored]]
        in_references = self.matcher.counted_words(truths)
        said = match.counted_words([results[image][: self.config.top] for image in panel.images])
        return {
            COUNTED_WORDS: {
                name: {"references": counts, "captions": said[name]}
                for name, counts in in_references.items()
            },
            WORD_USES: match.word_uses(results[image][0] for image in panel.images),
        }

    def _on_pair_images(self, samples: Sequence[Sample], panel: Panel) -> list[dict[str, Measure]]:
        """Score again on the subset of images that show any of the held-out pairs.

        This is for metrics such as CIDEr, whose word weights depend on which images are scored.
        """
        rows = np.flatnonzero(panel.present.any(1)).tolist()
        names = self.config.needing("several images")
        if not names or self.scored is not None or not 1 < len(rows) < panel.scored:
            return [{} for _ in samples]
        found = self.measure([sample.take(rows) for sample in samples], names)
        return [{key + HELD_OUT: own[key].placed_at(rows) for key in own} for own in found]

    def _check_images(self, systems: Mapping[str, ByImage]) -> None:
        same_images(systems)
        first, images = next(iter(systems.items()))
        if self.matcher.targets or any(metric.needs_references for metric in self.metrics.values()):
            unknown = [i for i in images if not any(map(WORD.search, self.references.get(i, ())))]
            require(
                not unknown,
                f"{first}: the references have no caption for {len(unknown)} of its images: "
                f"{some(unknown)}",
            )

    def _warn(self, name: str, sample: Sample) -> None:
        best, top = sample.captions, self.config.top
        for metric in self.config.needing("several images") if len(best) == 1 else ():
            log.warning(
                "%s is 0 for a single image: it weighs n-grams by how few of the scored images "
                "have them",
                self.metrics[metric].title or metric,
            )
        if empty := sum(not WORD.search(text) for text in best):
            log.warning(
                "%s: %d of the captions are empty or were cut off, and score 0", name, empty
            )
        by_benchmark = self.matcher.targets and self.matcher.rule == "benchmark"
        if by_benchmark and 10 * sum(bool(PROSE.search(text)) for text in best) > len(best):
            log.warning(
                "%s has several sentences or Markdown, which the benchmark's rule does not read: "
                "see --matching prose",
                name,
            )
        sizes = list(map(len, sample.ranked))
        ranks = self.config.needing("ranked") or (self.matcher.targets and max(sizes) > 1)
        if ranks and (short := sum(size < top for size in sizes)):
            log.warning("%s: %d images have fewer than %d captions", name, short, top)

    def _warn_of_gaps(self, panel: Panel) -> None:
        masks = (panel.present, panel.noun_only, panel.modifier_only)
        kinds = list(zip(self.matcher.targets, *(mask.any(0) for mask in masks), strict=True))
        if absent := [target.name for target, present, *_ in kinds if not present]:
            log.warning("no reference says %s, so recall does not include it", some(absent))
        if self.pair_images is not None:
            return
        for problem, lacking, wanted in (
            ("leaves out", "the noun, and some that have the modifier,", [False, False]),
            ("has no noun false alarms for", "the noun", [False, True]),
            ("has no modifier false alarms for", "the modifier", [True, False]),
        ):
            if names := [
                target.name
                for target, present, *controls in kinds
                if not isinstance(target, Concept) and present and controls == wanted
            ]:
                log.warning(
                    "net recall %s %s: caption some images that have %s but not the pair",
                    problem,
                    some(names),
                    lacking,
                )
